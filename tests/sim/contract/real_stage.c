#include <stdio.h>

#include "base/instant.h"
#include "stage.h"

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: contract-real SERVERS PREFIX\n", stderr);
        return 2;
    }
    return contract_run(&(Stage){argv[1], argv[2], MINUTE_US}) > 0;
}
