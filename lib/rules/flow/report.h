/* A job of one of our own kinds answers with a report in JSON. A flow decodes that once, into a
 * struct, and checks read only the struct. A report that lacks a key has no struct, so a missing
 * key can never be read as zero or as success. base/kinds.def names each kind's decoder. */
#pragma once
#include "base/arena.h"
#include "base/kind.h"

/* One report that is being decoded. */
typedef struct {
    arena_t *arena;   /* It keeps the JSON, so the struct may point into that. */
    const char *flaw; /* The first thing that was wrong with the report, or NULL. */
} decoding_t;

/* Returns the struct, which is dropped if `decoding` has a flaw by then. */
typedef const void *report_decoder_t(decoding_t *decoding, json_t *json);

#define KIND(identifier, name, decoder, ...) report_decoder_t decoder;
#include "base/kinds.def"
#undef KIND

/* Returns the struct for a job of this kind. Returns NULL if the kind has no report, or else says
 * in `*ret_flaw` what is wrong with it. */
const void *report_decode(kind_t kind, bytes_t text, arena_t *arena, const char **ret_flaw);

typedef struct {
    const char **items;
    size_t count;
} strings_t;

/* Steps through any struct that has `items` and `count`. */
#define ITEMS_EACH(item, list) \
    for (__typeof__(*(list).items) *item = (list).items; \
         item && item < (list).items + (list).count; item++)

/* The rest is for decoders. Each function notes a flaw, and decoding may go on after one. */

void decode_note_flaw(decoding_t *self, const char *flaw);
/* As json_unpack(), which fails for a key that is missing or of another type. */
void decode_unpack(decoding_t *self, json_t *json, const char *format, ...);
/* Returns NULL for a value that is null, or is not there. */
const char *decode_text_or_null(decoding_t *self, json_t *value);
/* Returns zeroed memory for an item of each of the array's values. */
void *decode_items(decoding_t *self, const json_t *array, size_t item_size, size_t *ret_count);
strings_t decode_strings(decoding_t *self, const json_t *array);
/* Returns the place of `word` in `words`, whose NULL entries match nothing. */
int decode_word(decoding_t *self, const char *word, const char *const *words, size_t count);
