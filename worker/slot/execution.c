#include "worker/slot/execution.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "worker/core_wait.h"

#define READ_BYTES (64 * KIB)
#define FLUSH_LOGS_EVERY_MS 50
/* At first the pipes are not watched. Most runs are over within this time, and then wake the slot
 * only once. */
#define FIRST_QUIET_MS 2
/* After a small read, output is left to gather for this long. Otherwise every print() would cost
 * two context switches. */
#define QUIET_MS 1
/* Init enforces the time limit. If init has said nothing this long after the deadline, the zygote
 * is broken. */
#define GRACE_MS 10000

enum {
    CONTROL,
    REVOKED,
    OUT,
    ERR,
    CHANNEL,
    POLL_COUNT
};

/* Returns how much was read. At the end of a stream, stops watching it. */
static size_t read_once(const execution_t *self, struct pollfd *fds, int which)
{
    char data[READ_BYTES];
    int fd = fds[which].fd;
    if (fd < 0)
        return 0;
    ssize_t size = which == CHANNEL ? recv(fd, data, sizeof(data), MSG_DONTWAIT)
                                    : read(fd, data, sizeof(data));
    if (size <= 0) {
        if (size == 0 || errno != EAGAIN)
            fds[which].fd = -1;
        return 0;
    }
    if (which != CHANNEL) {
        logs_add(&self->logs[self->is_all_stderr ? 1 : which - OUT], (bytes_t){data, size});
    } else if (!report_feed(self->report, (bytes_t){data, size})) {
        cell_kill(self->cell);
        fds[CHANNEL].fd = -1;
    }
    return size;
}

static bool is_over(void *fds)
{
    return poll(fds, OUT, 0) > 0;
}

/* Asks the model, and sends its reply to the cell. The cell's clock runs on meanwhile, and the call
 * is abandoned if the cell ends or the job is revoked. */
static void answer_question(const execution_t *self, struct pollfd *fds)
{
    CLEANUP(buffer_free) buffer_t frame = {0};
    logs_flush(&self->logs[0]);
    logs_flush(&self->logs[1]);
    model_proxy_reply(self->model_proxy, buffer_bytes(&self->report->question),
                      &(stop_t){is_over, fds}, &frame);
    buffer_free(&self->report->question);
    struct pollfd writable[] = {fds[CONTROL], fds[REVOKED], {fds[CHANNEL].fd, POLLOUT}};
    while (frame.size > 0 && poll(writable, ARRAY_LEN(writable), GRACE_MS) > 0 && !is_over(fds)) {
        ssize_t size = send(fds[CHANNEL].fd, frame.data, frame.size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size < 0)
            return;
        buffer_drop_front(&frame, size);
    }
}

/* Returns when to look again. */
static int64_t watch_disk(const execution_t *self)
{
    if (job_folder_watch(self->folder, zygote_launcher(self->cell->zygote)) == DISK_WITHIN_LIMIT)
        return clock_ms() + JOB_FOLDER_WATCH_MS;
    cell_kill(self->cell);
    return INT64_MAX;
}

static void pump(const execution_t *self, struct pollfd *fds)
{
    int64_t now_ms = clock_ms(),
            give_up_ms = now_ms + core_wait_deadline_ms(self->timeout_ms) + GRACE_MS;
    int64_t flush_at_ms = INT64_MAX;
    int64_t watch_at_ms = self->folder ? now_ms + JOB_FOLDER_WATCH_MS : INT64_MAX;
    for (int quiet_ms = FIRST_QUIET_MS; now_ms < give_up_ms; now_ms = clock_ms()) {
        if (now_ms >= flush_at_ms) {
            logs_flush(&self->logs[0]);
            logs_flush(&self->logs[1]);
            flush_at_ms = INT64_MAX;
        }
        if (now_ms >= watch_at_ms)
            watch_at_ms = watch_disk(self);
        int watched = quiet_ms ? OUT : POLL_COUNT;
        int64_t wake_at_ms = MIN(MIN(flush_at_ms, watch_at_ms), give_up_ms);
        poll(fds, watched, quiet_ms ? quiet_ms : (int)(wake_at_ms - now_ms));
        if (fds[CONTROL].revents)
            return;
        if (fds[REVOKED].revents) {
            cell_kill(self->cell);
            fds[REVOKED].fd = -1;
        }
        size_t size = 0;
        for (int which = OUT; which < watched; which++)
            size += fds[which].revents ? read_once(self, fds, which) : 0;
        if (self->report->question.data && fds[CHANNEL].fd >= 0)
            answer_question(self, fds);
        quiet_ms = size > 0 && size < READ_BYTES / 4 ? QUIET_MS : 0;
        if (size > 0)
            flush_at_ms = MIN(flush_at_ms, clock_ms() + FLUSH_LOGS_EVERY_MS);
    }
}

int execution_run(const execution_t *self, bytes_t job, control_t *ret_ended, fault_t *fault)
{
    const cell_t *cell = self->cell;
    struct pollfd fds[POLL_COUNT] = {
        [CONTROL] = {cell->control_fd, POLLIN},        [REVOKED] = {self->revoked_fd, POLLIN},
        [OUT] = {cell->fds[CELL_STDOUT], POLLIN},      [ERR] = {cell->fds[CELL_STDERR], POLLIN},
        [CHANNEL] = {cell->fds[CELL_CHANNEL], POLLIN},
    };
    cell_send_job(self->cell, job);
    pump(self, fds);
    int r = cell_finish(self->cell, ret_ended, fault);
    for (int which = OUT; r == 0 && which < POLL_COUNT; which++)
        while (read_once(self, fds, which) > 0)
            continue;
    return r;
}
