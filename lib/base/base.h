/* The helpers that every C file uses: a few macros, allocation, formatted strings and the clock.
 * Any thread may call them. */
#pragma once
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* CLEANUP(f) on a variable calls f(&variable) when the variable goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((int64_t)1024)
#define MIB (KIB * KIB)

/* These walk a czmq list or hash table. A container has a single cursor, so two walks of the same
 * container cannot be nested. */
#define LIST_EACH(type, item, list) \
    for (type * (item) = zlistx_first(list); (item); (item) = zlistx_next(list))
#define TABLE_EACH(type, item, table) \
    for (type * (item) = zhashx_first(table); (item); (item) = zhashx_next(table))

/* These abort when memory runs out. That is safe because every size that a peer can choose has been
 * bounded before it gets here. memory_new() returns zeroed memory. */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Makes room for one more item in an array that has `count` items. The array's capacity is not
 * stored, so the array must have been allocated by this function alone. */
void *memory_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* Frees the pointer at `pointer_p`, of any type, and sets it to NULL. It suits CLEANUP. */
void memory_free(void *pointer_p);

/* These format as printf() does, into a new string that the caller frees. */
char *string_format(const char *format, ...) PRINTF(1) __attribute__((returns_nonnull));
char *string_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Whether the two strings are equal. NULL equals nothing, not even NULL. */
static inline bool string_is(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* A number in decimal. It is returned by value, which makes it handy as the key of a hash table. */
typedef struct {
    char text[24];
} digits_t;

digits_t digits_of(int64_t number);

/* These read the monotonic clock. */
int64_t clock_us(void);
int64_t clock_ms(void);
