/* A file that is compiled into a program, such as a page of the dashboard. reflex_embed() in
 * cmake/components.cmake generates a table of these at build time. */
#pragma once
#include <stddef.h>

typedef struct {
    const char *path; /* A null path ends the table. */
    const char *text;
    size_t size; /* Only a generated table has this. It matters for a file that is not text. */
} embedded_t;
