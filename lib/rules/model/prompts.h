/* The text of every prompt that the fleet itself sends to the model. The broker and the scheduler
 * store a prompt as a question, which a scheduler's thread asks later. These functions are pure,
 * and the caller frees each result. */
#pragma once
#include "base/bytes.h"

char *prompt_explanation(bytes_t source);
/* Asks for a version's changelog entry. `before` is the previous source, and is absent for a first
 * version. */
char *prompt_summary(bytes_t source, bytes_t before);
char *prompt_edge_cases(bytes_t source);
/* Asks for a new reflex and its tests. From the second try on, `answer` is the model's last answer
 * and `problem` is what was wrong with it. */
char *prompt_build(bytes_t name, bytes_t goal, bytes_t answer, bytes_t problem);
char *prompt_health(bytes_t figures, bytes_t log);
