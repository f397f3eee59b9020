/* Turns Ctrl-C into a descriptor that becomes readable, for a command that must cancel its work
 * before it ends. The command gives the descriptor to client_set_interrupt(), so that a request
 * that is waiting fails with -EINTR. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* From now on, the first such signal is an interrupt. A second one ends the process at once. */
void interrupt_catch(int signal_number);
/* Returns the descriptor, or -1 if no signal is being caught. */
int interrupt_fd(void);
/* Waits up to `wait_ms` for an interrupt, and returns whether there has been one. */
bool interrupt_wait(int64_t wait_ms);
