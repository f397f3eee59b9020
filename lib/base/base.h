/* What every file needs: a few macros, allocation and the clock. */
#pragma once
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((int64_t)1024)
#define MIB (KIB * KIB)

/* Walk a czmq list or hash table. Each has a single cursor, so these do not nest. */
#define LIST_EACH(type, item, list) \
    for (type * (item) = zlistx_first(list); (item); (item) = zlistx_next(list))
#define TABLE_EACH(type, item, table) \
    for (type * (item) = zhashx_first(table); (item); (item) = zhashx_next(table))

/* Every size that a peer can choose is bounded before it gets here, so failure aborts. */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Makes room for item number `count` in an array that has only ever grown through this. */
void *memory_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* For CLEANUP on a pointer of any type. */
void memory_free(void *pointer_p);

char *string_format(const char *format, ...) PRINTF(1) __attribute__((returns_nonnull));
char *string_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

static inline bool string_is(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* A number as the key of a table. */
typedef struct {
    char text[24];
} digits_t;

digits_t digits_of(int64_t number);

/* Monotonic. */
int64_t clock_us(void);
int64_t clock_ms(void);
