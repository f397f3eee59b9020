/* Runs a script of ours in the system's Python, outside any cell and with the worker's variables.
 * It is never for anything of a user's. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

/* The script gets `input` on standard input, where no list of processes shows it. What it prints is
 * appended to `out`. Its standard error is dropped, since a traceback could quote a credential. */
int system_python_run(const char *script, bytes_t input, buffer_t *out, fault_t *fault);
