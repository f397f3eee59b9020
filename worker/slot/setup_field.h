/* A job's field `setup`, decoded. plan_setup_field() of lib/rules/repository/plan.h writes it, and
 * says what each member means. */
#pragma once
#include <jansson.h>

#include "base/bytes.h"
#include "base/fault.h"

/* It starts as {0}, which is that of a job without the field. The rest points into `json`. */
typedef struct {
    json_t *json;
    const char *scope, *cache_scope;
    const char *trusted_scope; /* NULL for most jobs. */
    const char *digest;        /* NULL if the job has no layer. */
    json_t *pins;              /* NULL, or an array of strings */
    json_t *caches;            /* an array of strings */
    int has_network, uses_patch, writes_caches;
} setup_field_t;

int setup_field_decode(setup_field_t *self, bytes_t text, fault_t *fault);
void setup_field_free(setup_field_t *self);
