/* What the model writes for a build, and what its tests' run says of that. */
#pragma once
#include "base/source_files.h"
#include "rules/flow/task.h"

/* A name for a reflex, from the first words of its goal. The caller frees it. */
char *draft_name(bytes_t goal);
bool draft_can_import(const char *name);

#define DRAFT_FILE_MARK "# file: "

typedef struct {
    buffer_t source, tests;
    source_files_t files;
    const char *problem; /* or NULL */
} draft_t;

/* The tests are the last fenced block that has any, and the source the last other that has `run`.
 * A block whose first line is DRAFT_FILE_MARK and a path is one of the reflex's files. */
draft_t draft_read(bytes_t answer);
void draft_free(draft_t *self);

/* Appends what is wrong, for the model to mend; nothing if the tests passed. */
void draft_judge(const task_t *tests, buffer_t *problem);
