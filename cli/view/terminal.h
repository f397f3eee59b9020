/* Output for people. Colour and the progress bar appear only on a terminal. */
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

/* For a version's state. */
style_t state_style_of(bytes_t state);

/* To standard output, with whatever could steer a terminal written as an escape. */
void terminal_print(style_t style, const char *format, ...) PRINTF(2);
void terminal_write(FILE *out, style_t style, bytes_t text);
/* Each line after `indent`, with a newline at the end. */
void terminal_indented(const char *indent, style_t style, bytes_t text);
/* The first line of `text`, cut to `width` characters; padded to that with `pad`. */
void terminal_cell(style_t style, bytes_t text, size_t width, bool pad);

/* The characters left on a line after `used`: on a terminal, by its width; and at most `most`. */
size_t terminal_room(size_t used, size_t most);

/* "reflex: ..." on standard error. */
void terminal_note(const char *format, ...) PRINTF(1);

void terminal_progress(size_t done, size_t total, int64_t elapsed_ms);
void terminal_clear_progress(void);

/* A figure in the unit that suits it. */
typedef struct {
    char text[32];
} figure_t;

figure_t figure_of_ms(double ms);
figure_t figure_of_bytes(double bytes);
