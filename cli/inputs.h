/* Reads the inputs of a command's runs from --input or --inputs. They are JSON text, which is
 * checked but never decoded. batch.c takes them one by one as it submits.
 *
 * A file is read twice, an input at a time: first to check and count them all, so that a mistake is
 * refused before anything runs, and then as they are submitted. */
#pragma once
#include "cli/window.h"

/* The position of the next input. Assigning an earlier value to `place` goes back to that input. */
typedef struct {
    size_t index;
    int64_t offset;
} inputs_place_t;

typedef struct {
    size_t count;
    inputs_place_t place;
    bytes_t only; /* The one input if there is no file. It is absent for a run with no inputs. */
    const char *path;
    window_t *file;
    int64_t text_offset; /* after a byte order mark */
    bool is_array;
} inputs_t;

/* Loads the value of --input (`json`), or the file of --inputs (`path`, where "-" is standard
 * input). If both are NULL, there is one absent input. It borrows both strings. */
int inputs_load(inputs_t *self, const char *json, const char *path, fault_t *fault);
void inputs_free(inputs_t *self);

/* After the last input comes the first again. The bytes last until the next call. */
int inputs_next(inputs_t *self, bytes_t *ret_input, fault_t *fault);

/* Reads the whole of any file that an argument names, where "-" is standard input. An empty file
 * gives an empty buffer, not an absent one. */
int inputs_read_file(const char *path, size_t size_max, buffer_t *out, fault_t *fault);
