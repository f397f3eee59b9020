/* Detects characters, such as curly quotes, that a word processor or a web page puts in place of
 * ASCII. In a path or a command they look right but match nothing, so the readers of thresholds
 * refuse them. It is pure. */
#pragma once
#include "base/fault.h"

/* Returns -EINVAL if `word` has such a character, with a message that shows the word and the fix.
 * The word must be UTF-8. */
int lookalikes_check(const char *word, fault_t *fault);
