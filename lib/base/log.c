#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static void add_member(buffer_t *line, const char *key, bytes_t text)
{
    if (!text.data)
        return;
    buffer_format(line, ",\"%s\":", key);
    text_add_json(line, text);
}

void log_about(subject_t subject, const char *level, const char *event, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    struct timespec now;
    struct tm utc;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof(seconds), "%FT%T", gmtime_r(&now.tv_sec, &utc));

    CLEANUP(buffer_free) buffer_t line = {0};
    buffer_format(&line, "{\"time\":\"%s.%03ldZ\",\"level\":\"%s\",\"program\":\"%s\",", seconds,
                  now.tv_nsec / 1000000, level, program_invocation_short_name);
    buffer_format(&line, "\"event\":\"%s\"", event);
    if (subject.id)
        buffer_format(&line, ",\"id\":%" PRId64, subject.id);
    add_member(&line, "worker", subject.worker);
    add_member(&line, "peer", subject.peer);
    add_member(&line, "message", bytes_of(message));
    buffer_format(&line, "}\n");
    /* The line goes out in one write, so that the lines of several threads and processes do not
     * mix. */
    (void)fd_write_all(STDERR_FILENO, buffer_bytes(&line));
}
