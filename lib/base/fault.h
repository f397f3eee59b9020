/* The project's error type. A function that can fail takes a fault_t as its last argument. It
 * returns 0, or else a negative errno after writing a message for a person into the fault. Each
 * caller may add what it was doing, and the one that decides what happens next reports the message,
 * once. */
#pragma once
#include "base/base.h"

typedef struct {
    int code;
    char message[1024];
} fault_t;

/* These fill the fault and return nothing. Most code uses the macros below instead. */
void fault_write(fault_t *self, int code, const char *format, ...) PRINTF(3);
void fault_write_errno(fault_t *self, const char *format, ...) PRINTF(2);
void fault_prepend(fault_t *self, const char *format, ...) PRINTF(2);

/* Returns the fault's code. It is written so that the compiler and the static analyser can see that
 * the result is always negative. */
static inline int fault_code(const fault_t *self)
{
    return self->code < 0 ? self->code : -EIO;
}

/* Each of these evaluates to the fault's code, so that it can be returned. */
#define fault_set(self, code, ...) (fault_write(self, code, __VA_ARGS__), fault_code(self))
/* Takes the code from errno, and writes the formatted text, ": " and errno's description. */
#define fault_errno(self, ...) (fault_write_errno(self, __VA_ARGS__), fault_code(self))
/* Puts the formatted text and ": " before the message that the fault already has. */
#define fault_wrap(self, ...) (fault_prepend(self, __VA_ARGS__), fault_code(self))
