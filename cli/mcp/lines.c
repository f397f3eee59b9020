#include "cli/mcp/lines.h"

#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>

#include "base/file.h"
#include "base/text.h"

#define READ_BYTES (64 * KIB)

struct lines {
    int input_fd, output_fd, writable_fd;
    size_t line_bytes_max;
    /* `input` has no line's end before `searched`, and `output` has been written up to `written`.
     */
    buffer_t input, output;
    size_t searched, written;
    bool is_discarding, is_at_end;
};

lines_t *lines_new(int input_fd, int output_fd, size_t line_bytes_max)
{
    lines_t *self = memory_new(1, sizeof(*self));
    *self = (lines_t){input_fd, output_fd, epoll_create1(EPOLL_CLOEXEC), line_bytes_max};
    /* This fails for a regular file, which never has a backlog. */
    epoll_ctl(self->writable_fd, EPOLL_CTL_ADD, output_fd, &(struct epoll_event){EPOLLOUT});
    return self;
}

void lines_destroy(lines_t **self_p)
{
    if (!*self_p)
        return;
    fd_close(&(*self_p)->writable_fd);
    buffer_free(&(*self_p)->input);
    buffer_free(&(*self_p)->output);
    memory_free(self_p);
}

static bool is_ready(int fd, short events)
{
    return poll(&(struct pollfd){fd, events}, 1, 0) > 0;
}

/* Returns false if nothing can be read now. A last line that lacks its end is given one. */
static bool read_more(lines_t *self)
{
    if (self->is_at_end || !is_ready(self->input_fd, POLLIN))
        return false;
    ssize_t size = read(self->input_fd, buffer_reserve(&self->input, READ_BYTES), READ_BYTES);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return false;
    buffer_resize(&self->input, self->input.size + MAX(size, 0));
    self->is_at_end = size <= 0;
    if (self->is_at_end)
        buffer_add(&self->input, bytes_of("\n"));
    return true;
}

/* Takes the first `size` bytes of the input, which are a line's end or else too many. */
static lines_read_t take(lines_t *self, size_t size, bool ends_line, buffer_t *line)
{
    bytes_t text = {self->input.data, size};
    lines_read_t result = self->is_discarding           ? LINES_NONE
                          : size > self->line_bytes_max ? LINES_TOO_LONG
                          : text_trim(text).size > 0    ? LINES_ONE
                                                        : LINES_NONE;
    if (result != LINES_NONE)
        buffer_set(line, text);
    buffer_drop_front(&self->input, size + ends_line);
    self->searched = 0;
    self->is_discarding = !ends_line;
    return result;
}

lines_read_t lines_read(lines_t *self, buffer_t *line)
{
    for (;;) {
        bytes_t rest = bytes_slice(buffer_bytes(&self->input), self->searched, SIZE_MAX);
        const char *end = rest.size > 0 ? memchr(rest.data, '\n', rest.size) : NULL;
        self->searched = self->input.size;
        if (end || self->input.size > self->line_bytes_max) {
            size_t size = end ? (size_t)(end - self->input.data) : self->input.size;
            lines_read_t result = take(self, size, end, line);
            /* An endless line must not keep the caller from its other work. */
            if (result != LINES_NONE || !end)
                return result;
        } else if (!read_more(self)) {
            return self->is_at_end ? LINES_END : LINES_NONE;
        }
    }
}

void lines_write(lines_t *self, bytes_t line)
{
    buffer_add(&self->output, line);
    buffer_add(&self->output, bytes_of("\n"));
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
int lines_flush(lines_t *self)
{
    while (lines_backlog(self) > 0 && is_ready(self->output_fd, POLLOUT)) {
        ssize_t size = write(self->output_fd, self->output.data + self->written,
                             MIN(lines_backlog(self), PIPE_BUF));
        if (size < 0 && errno != EINTR && errno != EAGAIN) {
            int code = -errno;
            buffer_free(&self->output);
            self->written = 0;
            return code;
        }
        self->written += MAX(size, 0);
    }
    if (self->written > lines_backlog(self)) {
        buffer_drop_front(&self->output, self->written);
        self->written = 0;
    }
    return 0;
}

size_t lines_backlog(const lines_t *self)
{
    return self->output.size - self->written;
}

int lines_writable_fd(const lines_t *self)
{
    return self->writable_fd;
}
