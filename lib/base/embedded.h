/* A text file that is compiled into a program, such as a page of the dashboard. reflex_embed() in
 * cmake/components.cmake generates a table of these at build time. */
#pragma once

typedef struct {
    const char *path; /* A null path ends the table. */
    const char *text;
} embedded_t;
