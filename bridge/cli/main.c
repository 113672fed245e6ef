#include <signal.h>

#include "cli/arguments.h"
#include "cli/dispatch.h"
#include "cli/tree.h"

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_auto(GStrv) arguments = arguments_conceal(argv);
    /* A closed pipe or socket is an error to report, not a reason to die in mid-transaction. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return dispatch(&root_command, arguments);
}
