/* The reflexes that one slot has run lately, so that each is fetched and compiled once. */
#pragma once
#include "base/payload.h"
#include "worker/job.h"

typedef struct programs programs_t;

typedef struct {
    buffer_t source;
    buffer_t code; /* absent until it has run here */
} program_t;

programs_t *programs_new(void);
void programs_destroy(programs_t **self_p);

/* What it returns lasts until the next call. */
int programs_find(programs_t *self, const job_t *job, const chunk_store_t *store,
                  program_t **ret_program, fault_t *fault);
void programs_keep_code(programs_t *self, program_t *program, bytes_t code);
