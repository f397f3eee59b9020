/* What the fleet says to the model. The caller frees each. */
#pragma once
#include "base/bytes.h"

char *prompt_explanation(bytes_t source);
/* For the changelog. `before` is absent for a first version. */
char *prompt_summary(bytes_t source, bytes_t before);
char *prompt_edge_cases(bytes_t source);
/* From the second try on, with the last answer and what was wrong with it. */
char *prompt_build(bytes_t name, bytes_t goal, bytes_t answer, bytes_t problem);
char *prompt_health(bytes_t figures, bytes_t log);
