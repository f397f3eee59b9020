#include "worker/cell/job_clock.h"

#include <sys/socket.h>

#include "base/file.h"

#define OVERTIME_EXTRA_MS 5000

int job_clock_open(job_clock_t *self, fault_t *fault)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) < 0 ||
        dup3(ends[1], JOB_CLOCK_FD, O_CLOEXEC) < 0)
        return fault_errno(fault, "cannot make the job's clock");
    close(ends[1]);
    self->fd = ends[0];
    return 0;
}

void job_clock_listen(job_clock_t *self, int64_t timeout_ms)
{
    char wants_overtime;
    if (self->fd && recv(self->fd, &wants_overtime, 1, MSG_DONTWAIT) == 1)
        self->overtime_ms = wants_overtime ? timeout_ms + OVERTIME_EXTRA_MS : 0;
}

void job_clock_tell(const job_clock_t *self, int64_t used_ms, int64_t timeout_ms)
{
    const int64_t times_ms[] = {used_ms, timeout_ms, 2 * timeout_ms + OVERTIME_EXTRA_MS};
    if (self->fd)
        send(self->fd, times_ms, sizeof(times_ms), MSG_DONTWAIT | MSG_NOSIGNAL);
}
