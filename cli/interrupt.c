#include "cli/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/eventfd.h>

/* This is a global because a signal handler can reach nothing else. */
static int event_fd = -1;

static void on_signal(int signal_number)
{
    (void)signal_number;
    eventfd_write(event_fd, 1);
}

void interrupt_catch(int signal_number)
{
    if (event_fd < 0)
        event_fd = eventfd(0, EFD_CLOEXEC);
    sigaction(signal_number,
              &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART},
              NULL);
}

int interrupt_fd(void)
{
    return event_fd;
}

bool interrupt_wait(int64_t wait_ms)
{
    return poll(&(struct pollfd){event_fd, POLLIN}, 1, (int)wait_ms) != 0;
}
