/* The helpers that the cmocka unit tests share. Most tests loop over a table with EACH_ROW, and use
 * the expect macros, which name the failing row. Property tests loop over rounds instead, with
 * seeded random data, so that a failure can be repeated. There is also a chunk store in memory. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>
#include <sodium.h>

#include "base/payload.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
/* Use it as `for (EACH_ROW(row, rows))`. */
#define EACH_ROW(row, rows) \
    __typeof__(&(rows)[0]) row = (rows); \
    row < (rows) + ARRAY_LEN(rows); \
    row++

/* These make a bytes_t of a string literal that may hold NUL. RAW is an initialiser, and BYTES is a
 * value. */
/* clang-format off */
#define RAW(literal) {literal, sizeof(literal) - 1}
/* clang-format on */
#define BYTES(literal) ((bytes_t)RAW(literal))

#define expect(name, condition) \
    do { \
        if (!(condition)) \
            fail_msg("%s: not true: %s", name, #condition); \
    } while (0)

#define expect_int(name, got, want) \
    do { \
        int64_t got_ = (got), want_ = (want); \
        if (got_ != want_) \
            fail_msg("%s: %s is %" PRId64 ", want %" PRId64, name, #got, got_, want_); \
    } while (0)

#define expect_bytes(name, got, want) \
    do { \
        bytes_t got_ = (got), want_ = (want); \
        if (!bytes_equal(got_, want_)) \
            fail_msg("%s: %s is '%.*s' (%zu bytes), want '%.*s' (%zu)", name, #got, \
                     BYTES_FORMAT(bytes_slice(got_, 0, 200)), got_.size, \
                     BYTES_FORMAT(bytes_slice(want_, 0, 200)), want_.size); \
    } while (0)

#define expect_mention(name, text, part) \
    do { \
        const char *text_ = (text); \
        if (!text_ || !strstr(text_, part)) \
            fail_msg("%s: '%s' does not mention '%s'", name, text_ ? text_ : "", part); \
    } while (0)

/* Returns a name for a round of a property test, to use in place of a row's name. It is valid until
 * the next call. */
static inline const char *round_name(int round)
{
    static char name[32];
    snprintf(name, sizeof(name), "round %d", round);
    return name;
}

static inline void add_repeated(buffer_t *out, const char *piece, size_t count)
{
    size_t size = strlen(piece);
    char *at = buffer_reserve(out, size * count);
    for (size_t i = 0; i < size * count; i++)
        at[i] = piece[i % size];
    buffer_resize(out, out->size + size * count);
}

/* Returns a copy with no spare byte after it, so that AddressSanitizer catches a read past the end.
 * The caller frees it. */
static inline char *exact_copy(bytes_t bytes)
{
    char *copy = memory_new(bytes.size, 1);
    return bytes.size > 0 ? memcpy(copy, bytes.data, bytes.size) : copy;
}

/* SplitMix64, which unlike rand() gives the same numbers with every C library. */
static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

static inline size_t random_below(uint64_t *seed, size_t bound)
{
    return random_next(seed) % bound;
}

#define random_pick(seed, array) ((array)[random_below(seed, ARRAY_LEN(array))])

static inline void add_random_bytes(buffer_t *out, uint64_t *seed, size_t size)
{
    char *at = buffer_reserve(out, size);
    for (size_t i = 0; i < size; i++)
        at[i] = (char)random_next(seed);
    buffer_resize(out, out->size + size);
}

/* Appends exactly `size` bytes of clean UTF-8, with characters of every width. */
static inline void add_random_text(buffer_t *out, uint64_t *seed, size_t size)
{
    static const char *const characters[] = {"a", "z", "é", "€", "😀"};
    size_t end = out->size + size;
    while (out->size + 4 <= end)
        buffer_add(out, bytes_of(random_pick(seed, characters)));
    add_repeated(out, "x", end - out->size);
}

/* Takes 1 to `size_max` bytes off the front, as a read from a pipe might. */
static inline bytes_t random_piece(bytes_t *rest, uint64_t *seed, size_t size_max)
{
    bytes_t piece = bytes_slice(*rest, 0, 1 + random_below(seed, size_max));
    *rest = bytes_slice(*rest, piece.size, SIZE_MAX);
    return piece;
}

/* Damages the buffer at random: it overwrites a byte, drops a byte, or cuts the end off. */
static inline void mutate(buffer_t *self, uint64_t *seed)
{
    if (self->size == 0)
        return;
    size_t at = random_below(seed, self->size), kind = random_below(seed, 6);
    if (kind == 0) {
        buffer_resize(self, at);
    } else if (kind == 1) {
        memmove(self->data + at, self->data + at + 1, self->size - at - 1);
        buffer_resize(self, self->size - 1);
    } else {
        self->data[at] =
            (char)(kind < 4 ? self->data[random_below(seed, self->size)] : (char)random_next(seed));
    }
}

/* A chunk store in memory, for up to four chunks. It starts as {0}. */
typedef struct {
    buffer_t chunks[4];
    unsigned char hashes[4][PAYLOAD_HASH_BYTES];
    size_t count;
} test_store_t;

static inline void test_store_free(test_store_t *self)
{
    while (self->count > 0)
        buffer_free(&self->chunks[--self->count]);
}

static inline int test_store_put(void *context, bytes_t chunk, fault_t *fault)
{
    test_store_t *self = context;
    if (self->count == ARRAY_LEN(self->chunks))
        return fault_set(fault, -ENOSPC, "the store is full");
    crypto_hash_sha256(self->hashes[self->count], (const unsigned char *)chunk.data, chunk.size);
    buffer_set(&self->chunks[self->count++], chunk);
    return 0;
}

static inline int test_store_get(void *context, bytes_t hash, buffer_t *out, fault_t *fault)
{
    test_store_t *self = context;
    for (size_t i = 0; i < self->count; i++) {
        if (bytes_equal(hash, (bytes_t){(const char *)self->hashes[i], PAYLOAD_HASH_BYTES})) {
            buffer_add(out, buffer_bytes(&self->chunks[i]));
            return 0;
        }
    }
    return fault_set(fault, -ENOENT, "no such chunk");
}

#define test_store_of(self) (&(chunk_store_t){test_store_put, test_store_get, self})
