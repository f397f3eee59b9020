#include "worker/cell/fail.h"

#include <stdio.h>
#include <unistd.h>

void cell_fail(const fault_t *fault)
{
    dprintf(STDERR_FILENO, "%s\n", fault->message);
    _exit(1);
}
