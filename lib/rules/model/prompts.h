/* The text of every prompt that the fleet itself sends to the model. The broker and the scheduler
 * store a prompt as a question, which a scheduler's thread asks later. These functions are pure,
 * and the caller frees each result. */
#pragma once
#include "base/source_files.h"
#include "rules/model/revision.h"

char *prompt_explanation(bytes_t source);
/* Asks for a version's changelog entry. `before` is the previous source, and is absent for a first
 * version. */
char *prompt_summary(bytes_t source, bytes_t before);
char *prompt_edge_cases(bytes_t source);
char *prompt_health(bytes_t figures, bytes_t log);

/* Asks for a reflex and its tests. Given `material`, it asks for a revision of what that quotes.
 * From the second try on, `answer` is the model's last answer and `problem` is what was wrong with
 * it. */
char *prompt_build(bytes_t name, bytes_t goal, bytes_t material, bytes_t answer, bytes_t problem);

/* What a revision starts from. It may have no tests, no findings and no run. */
typedef struct {
    bytes_t source, tests, findings;
    const source_files_t *files;
    const mended_run_t *run;
    bytes_t run_test;
} revised_t;

/* These two make a revision's material. `problem` is what draft_judge() says of the suite's run on
 * the source that is revised. */
char *prompt_material(const revised_t *revised);
char *prompt_baseline(bytes_t problem);
