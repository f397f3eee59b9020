/* The report of an evidence job, as a struct. worker/python/reflex_cell/evidence/job.py writes it,
 * with a section for each check that was ordered. */
#pragma once
#include "rules/flow/report.h"

typedef struct {
    const char *path, *message;
    json_int_t line; /* It is 0 if the finding is about the whole file. */
} finding_t;

typedef struct {
    const char *name, *summary;
    const char *skipped; /* Why nothing could be checked, or NULL. */
    const char *failure; /* How the check itself went wrong, or NULL. */
    const char
        *doubt;   /* Why it can neither pass the change nor hold a finding against it, or NULL. */
    double share; /* It is NAN unless the check is held to a minimum. */
    strings_t not_checked;
    struct {
        finding_t *items;
        size_t count;
    } findings;
    const json_t *json; /* The whole section, which `jsonb` can hold. */
} section_t;

/* What a witness did when it was run again. */
typedef struct {
    bool reproduces;
    const char *before, *after;
} replay_t;

typedef struct {
    const replay_t *replay; /* A job that replays a finding has this, and no sections. */
    const char *unusable;   /* Why the job could check nothing, or NULL. */
    struct {
        section_t *items;
        size_t count;
    } sections;
} evidence_report_t;

/* Returns NULL if the report has no such section. */
const section_t *evidence_report_find(const evidence_report_t *self, const char *name);
