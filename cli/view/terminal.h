/* Prints for people. Much of the text comes from reflexes, so every function here writes control
 * characters as escapes. Colour and the progress bar appear only on a terminal. */
#pragma once
#include <stdio.h>

#include "base/bytes.h"

typedef enum {
    PLAIN,
    BOLD,
    FAINT,
    GREEN,
    RED,
    YELLOW,
} style_t;

/* Returns the colour for a version's state. */
style_t state_style_of(bytes_t state);

/* Prints to standard output. */
void terminal_print(style_t style, const char *format, ...) PRINTF(2);
void terminal_write(FILE *out, style_t style, bytes_t text);
/* Prints each line of `text` after `indent`, and ends the last with a newline. */
void terminal_indented(const char *indent, style_t style, bytes_t text);
/* Prints the first line of `text`, cut to `width` characters. With `pad`, spaces fill the rest of
 * that width. */
void terminal_cell(style_t style, bytes_t text, size_t width, bool pad);

/* Returns how many characters fit on the terminal's line after `used`, up to `most`. Without a
 * terminal, returns `most`. */
size_t terminal_room(size_t used, size_t most);

/* Prints a line that begins with "reflex: " to standard error. */
void terminal_note(const char *format, ...) PRINTF(1);

void terminal_progress(size_t done, size_t total, int64_t elapsed_ms);
void terminal_clear_progress(void);

/* Returns as much of a commit's or a tree's hash as people are shown. */
#define HASH_DIGITS 12
bytes_t terminal_short_hash(bytes_t hash);

/* A time or a size as text, in the unit that suits it. */
typedef struct {
    char text[32];
} figure_t;

figure_t figure_of_ms(double ms);
figure_t figure_of_bytes(double bytes);
