/* Writes a daemon's log, which has one JSON object on each line of standard error. Any thread may
 * call it. docs/operations.md lists the events. */
#pragma once
#include "base/bytes.h"

/* What an event is about. Each field that is set becomes a member of the line. */
typedef struct {
    int64_t id; /* the id of a job, a promotion or a patch */
    bytes_t worker;
    bytes_t peer; /* the peer's network address */
} subject_t;

/* `event` is a stable name to search for; the message is for people. */
void log_about(subject_t subject, const char *level, const char *event, const char *format, ...)
    PRINTF(4);

#define log_info(...) log_about((subject_t){0}, "info", __VA_ARGS__)
#define log_warning(...) log_about((subject_t){0}, "warning", __VA_ARGS__)
#define log_error(...) log_about((subject_t){0}, "error", __VA_ARGS__)
