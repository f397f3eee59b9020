/* A daemon's log: one JSON object a line on standard error. */
#pragma once
#include "base/base.h"

/* `event` is a stable name to search for; the message is for people. */
void log_event(const char *level, const char *event, const char *format, ...) PRINTF(3);

#define log_info(...) log_event("info", __VA_ARGS__)
#define log_warning(...) log_event("warning", __VA_ARGS__)
#define log_error(...) log_event("error", __VA_ARGS__)
