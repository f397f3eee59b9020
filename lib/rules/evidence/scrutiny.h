/* The scrutiny says how much is asked of a change beyond passing its tests. It is one of the
 * change's `terms`: a JSON object of the thresholds that were in force when the change was
 * submitted. Pure. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

/* Each asks all that those before it do. */
typedef enum {
    SCRUTINY_TESTS,
    SCRUTINY_STANDARD,
    SCRUTINY_STRICT,
    SCRUTINY_COUNT,
} scrutiny_t;

#define TERM_SCRUTINY "scrutiny"

const char *scrutiny_name(scrutiny_t self);
int scrutiny_parse(bytes_t name, scrutiny_t *ret_self, fault_t *fault);

/* Terms that name no scrutiny ask only for the tests. */
scrutiny_t scrutiny_of(const json_t *terms);

/* Raises the terms' scrutiny to the one that a request has `asked` for, which may be absent.
 * Returns 1 if that is lower than the terms', which then stay as they are. */
int scrutiny_raise(json_t *terms, bytes_t asked, fault_t *fault);
#define SCRUTINY_NOT_LOWERED "a request can only raise the scrutiny, so the one in force applies"

/* Returns a new object with only those of the thresholds that the checks of evidence go by. */
json_t *scrutiny_terms(const json_t *thresholds);
