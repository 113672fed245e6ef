#include "lane/claims.h"

void claims_free(Claims *claims)
{
    g_free(claims);
}

bool claims_start(G_GNUC_UNUSED Tenure *tenure, G_GNUC_UNUSED Error **error)
{
    return true;
}
