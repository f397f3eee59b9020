/* A text file compiled into a program by reflex_embed() in cmake/components.cmake. */
#pragma once

typedef struct {
    const char *path; /* NULL ends a table */
    const char *text;
} embedded_t;
