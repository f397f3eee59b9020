/* Why something failed, in words for a person. Functions return 0 or a negative errno and fill one
 * of these; whoever decides what happens next reports it, once. */
#pragma once
#include "base/base.h"

typedef struct {
    int code;
    char message[1024];
} fault_t;

void fault_write(fault_t *self, int code, const char *format, ...) PRINTF(3);
void fault_write_errno(fault_t *self, const char *format, ...) PRINTF(2);
void fault_prepend(fault_t *self, const char *format, ...) PRINTF(2);

/* Always negative, in a way that the compiler and the analyser can see at the call. */
static inline int fault_code(const fault_t *self)
{
    return self->code < 0 ? self->code : -EIO;
}

/* Each of these evaluates to the fault's code, so that it can be returned. */
#define fault_set(self, code, ...) (fault_write(self, code, __VA_ARGS__), fault_code(self))
/* "what was being done: " and the text of errno. */
#define fault_errno(self, ...) (fault_write_errno(self, __VA_ARGS__), fault_code(self))
/* Puts "what was being done: " before the message. */
#define fault_wrap(self, ...) (fault_prepend(self, __VA_ARGS__), fault_code(self))
