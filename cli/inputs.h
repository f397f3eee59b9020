/* The inputs of a command's runs: JSON text, checked but never decoded. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

typedef struct {
    buffer_t text;
    bytes_t *items; /* into `text`; an absent one is a run with no inputs */
    size_t count;
} inputs_t;

/* From --input, or --inputs ("-" is standard input), or neither. */
int inputs_load(inputs_t *self, const char *json, const char *path, fault_t *fault);
void inputs_free(inputs_t *self);

/* Any file that an argument names, where "-" is standard input. An empty one is not absent. */
int inputs_read_file(const char *path, size_t size_max, buffer_t *out, fault_t *fault);
