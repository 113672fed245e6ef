#include "lane/turns.h"

bool turns_merge(const Tenure *tenure)
{
    return application_merges(tenure->lane.application);
}
