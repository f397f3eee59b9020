#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

static void *allocated(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_new(size_t count, size_t size)
{
    return allocated(calloc(MAX(count, 1), size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, MAX(count, 1), size));
}

void *memory_grow(void *items, size_t count, size_t size)
{
    bool is_full = (count & (count - 1)) == 0; /* The capacity doubles at each power of two. */
    return is_full ? memory_resize(items, MAX(2 * count, 1), size) : items;
}

void memory_free(void *pointer_p)
{
    void **memory = pointer_p;
    free(*memory);
    *memory = NULL;
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text;
    return allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = string_vformat(format, arguments);
    va_end(arguments);
    return text;
}

int64_t clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_ms(void)
{
    return clock_us() / 1000;
}

digits_t digits_of(int64_t number)
{
    digits_t digits;
    snprintf(digits.text, sizeof(digits.text), "%" PRId64, number);
    return digits;
}
