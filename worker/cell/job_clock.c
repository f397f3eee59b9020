#include "worker/cell/job_clock.h"

#include <sys/socket.h>

#include "base/file.h"

#define OVERTIME_EXTRA_MS 5000

int job_clock_open(job_clock_t *self, bool allows_overtime, fault_t *fault)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) < 0 ||
        dup3(ends[1], JOB_CLOCK_FD, O_CLOEXEC) < 0)
        return fault_errno(fault, "cannot make the job's clock");
    close(ends[1]);
    *self = (job_clock_t){ends[0], allows_overtime};
    return 0;
}

void job_clock_listen(job_clock_t *self, int64_t timeout_ms)
{
    char wants_overtime;
    ssize_t size = self->fd ? recv(self->fd, &wants_overtime, 1, MSG_DONTWAIT) : -1;
    if (size == 1 && self->allows_overtime)
        self->overtime_ms = wants_overtime ? timeout_ms + OVERTIME_EXTRA_MS : 0;
    if (size == 0) {
        close(self->fd);
        self->fd = 0;
    }
}

void job_clock_tell(const job_clock_t *self, int64_t used_ms, int64_t timeout_ms)
{
    const int64_t times_ms[] = {used_ms, timeout_ms, 2 * timeout_ms + OVERTIME_EXTRA_MS,
                                clock_ms()};
    if (self->fd)
        send(self->fd, times_ms, sizeof(times_ms), MSG_DONTWAIT | MSG_NOSIGNAL);
}
