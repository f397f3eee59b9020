#include "base/fault.h"

#include <stdarg.h>
#include <stdio.h>

static void compose(fault_t *self, const char *cause, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

static void compose(fault_t *self, const char *cause, const char *format, va_list arguments)
{
    /* The message is built in other memory, because the cause and the arguments may point into the
     * old message. */
    char front[sizeof(self->message)];
    vsnprintf(front, sizeof(front), format, arguments);
    CLEANUP(memory_free)
    char *message = string_format("%s%s%s", front, cause ? ": " : "", cause ? cause : "");
    snprintf(self->message, sizeof(self->message), "%s", message);
}

void fault_write(fault_t *self, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    self->code = code;
    compose(self, NULL, format, arguments);
    va_end(arguments);
}

void fault_write_errno(fault_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    self->code = -errno;
    compose(self, strerror(errno), format, arguments);
    va_end(arguments);
}

void fault_prepend(fault_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(self, self->message, format, arguments);
    va_end(arguments);
}
