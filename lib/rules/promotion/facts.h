/* What the stages of a promotion know of the version that they judge, and how they order jobs on
 * it. flows/promotion.c gathers these facts from the database for each step. */
#pragma once
#include "rules/flow/check.h"
#include "rules/promotion/widening.h"
#include "rules/sealed.h"

typedef enum {
#define STAGE(name, ...) STAGE_##name,
#include "rules/promotion/stages.def"
#undef STAGE
    STAGE_COUNT,
} stage_t;

#define STAGE(name, ...) judge_t stage_##name;
#include "rules/promotion/stages.def"
#undef STAGE

extern const checklist_t promotion_checklist;

/* A pinned run, whose answer every later version must repeat. The values are payloads. */
typedef struct {
    bytes_t label, inputs, answer;
    int64_t timeout_ms;
    bytes_t environment, environment_files;
} pinned_run_t;

/* A production run, whose inputs are replayed. */
typedef struct {
    int64_t id;
    bytes_t inputs; /* A payload. */
    int64_t timeout_ms;
    bool has_passed; /* It was a run of the version that serves, and ended `ok`. */
} real_run_t;

/* What the stage `replay` goes by. */
typedef struct {
    int64_t wanted; /* How many inputs the operator has asked for, or 0. */
    sealed_version_t candidate, serving;
    struct {
        real_run_t *items;
        size_t count;
    } runs;
} replay_facts_t;

typedef struct promotion_facts {
    bytes_t name;
    int64_t reflex_id, source_id;
    bytes_t tests; /* The payload of the manifest of its suite's files. */
    bytes_t environment, environment_files;
    int64_t timeout_ms, memory_mb; /* The reflex's own limits. */
    int64_t value_bytes_max;       /* The most that a job may be given, or may answer with. */
    int64_t threat_intensity, security_level, seed;
    const json_t *terms;     /* The scrutiny and its thresholds (rules/evidence/scrutiny.h). */
    int64_t timeout_ms_max;  /* The longest time limit that the fleet gives a job. */
    bool skips[STAGE_COUNT]; /* `reflex promote --force` has asked to skip the stage. */

    /* The verified version that this one would replace. The label is absent if there is none. */
    bytes_t serving;
    int64_t serving_source_id;
    /* The manifest of an evidence job's files: the suite's, and the source of that version. */
    bytes_t evidence_files;

    bool uses_memory;
    bool has_mock_memory; /* Its environment fills memory(). Only the stage `memory` is told. */

    /* What the stage `approval` goes by. */
    bool dangerous, auto_generated, admin_only, requested_by_bot;
    bool loosens_class, wants_network, network_allowed, uses_model;
    bool names_hosts; /* Then `network_allowed` is about those, and `wants_network` is false. */
    granted_t asked, served;

    bytes_t proposed; /* The model's answer when it was asked for edge cases, if it gave one. */
    struct {
        bytes_t *items;
        size_t count;
    } samples; /* The inputs of earlier runs. */
    struct {
        pinned_run_t *items;
        size_t count;
    } pins;
    replay_facts_t replay;
} promotion_facts_t;

/* The purposes of the tasks that more than one stage looks at. */
#define PURPOSE_SUITE "suite"
#define PURPOSE_EXAMPLE "example"
#define PURPOSE_EARLIER "earlier"
#define PURPOSE_DERIVED "derived"
#define PURPOSE_BASELINE "baseline"
#define PURPOSE_SCHEMA "schema"

/* Returns a job on the version that is judged. A job that executes the version gets the promotion's
 * environment. */
job_spec_t promotion_job(const promotion_facts_t *self, kind_t kind, bytes_t inputs);
/* The same, for a job that also gets the files of the suite. */
job_spec_t promotion_job_with_tests(const promotion_facts_t *self, kind_t kind);
