/* Makes untrusted bytes safe for where they are going: a PostgreSQL `text`, a JSON string or a
 * terminal. It also finds the name that a mistyped word meant. Everything here is pure, and
 * libunistring decides what is well-formed UTF-8. */
#pragma once
#include "base/bytes.h"

/* Returns the size of the well-formed UTF-8 character at the front, or 0 if there is none. */
size_t text_character_size(bytes_t bytes);
/* Whether `bytes` is "clean": well-formed UTF-8 with no NUL, which is what a PostgreSQL `text` can
 * hold. */
bool text_is_clean(bytes_t bytes);
/* Returns at most the first `size_max` bytes, leaving out a last character that is incomplete. */
bytes_t text_head(bytes_t bytes, size_t size_max);
/* Returns at most the last `size_max` bytes, leaving out a first character that is incomplete. */
bytes_t text_tail(bytes_t bytes, size_t size_max);

/* Returns `bytes` without the white space at either end. */
bytes_t text_trim(bytes_t bytes);
/* Returns `bytes` without the UTF-8 byte-order mark that some editors put at a file's start. */
bytes_t text_without_bom(bytes_t bytes);
#define TEXT_BOM_BYTES 3

/* Appends `bytes` with each NUL and each malformed byte replaced by U+FFFD. */
void text_add_clean(buffer_t *out, bytes_t bytes);
/* Appends a quoted JSON string, with malformed bytes replaced by U+FFFD and controls escaped. */
void text_add_json(buffer_t *out, bytes_t bytes);
/* Appends `bytes` for a terminal. Characters that could control the terminal or change the
 * direction of text are written as escapes. Newlines and tabs are kept. */
void text_add_printable(buffer_t *out, bytes_t bytes);
/* Appends JSON text for a terminal. Those characters become JSON's own escapes, so the value stays
 * the same. */
void text_add_printable_json(buffer_t *out, bytes_t json);
/* Appends `word` so that a shell reads it as one word, in quotes if it needs them. */
void text_add_shell_word(buffer_t *out, bytes_t word);

/* Finds the name that a mistyped word most likely meant. Start with {.typed = WORD}, pass each
 * valid name to suggestion_offer(), and then read `best`. */
typedef struct {
    bytes_t typed;
    char best[256]; /* empty while nothing is close */
    size_t distance;
} suggestion_t;

void suggestion_offer(suggestion_t *self, bytes_t name);
