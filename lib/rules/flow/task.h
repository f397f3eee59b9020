/* A task is a job that a flow has ordered. An order_t says what to run and how the flow will know
 * the job again. A task_t is that job once it has finished. */
#pragma once
#include "base/vocabulary.h"
#include "rules/flow/job_spec.h"
#include "rules/flow/report.h"

typedef struct {
    const char *purpose; /* Whoever orders the job finds it again by this word. */
    job_spec_t job;
    int64_t round;    /* It tells apart the jobs of one purpose, such as reruns or shards. */
    bytes_t label;    /* What messages call a run of a reflex, such as "example 2". */
    bytes_t expected; /* The JSON, or its payload, that such a run must answer with. */
} order_t;

typedef struct {
    int64_t job_id;
    kind_t kind;
    bytes_t check; /* The check that ordered it. It is absent if the flow itself did. */
    bytes_t purpose, label;
    int64_t round;
    int64_t retries; /* How many lost jobs it has replaced. */
    bool is_cached;  /* The job was run for an earlier flow. */
    bool is_judged;  /* Its check has a verdict already. */

    outcome_t outcome;
    bytes_t error_type, error_message;
    bytes_t warnings; /* A line each. */
    bytes_t runtime;  /* NAME==VERSION of Python and each package, separated by spaces. */
    double wall_ms;   /* It leaves out the time spent waiting for a core. */
    int64_t memory_bytes;
    bytes_t inputs, output, files, expected; /* These are payloads. */
    bytes_t shown_inputs;                    /* The inputs of a labelled task, or their start. */

    /* These come from the output, once the flow has read that. */
    const void *report;      /* The struct that its kind's decoder made, or NULL. */
    const char *report_flaw; /* Why the output could not be decoded, or NULL. */
    const char *difference;  /* How the output differs from `expected`, or NULL. */
} task_t;

/* In the order in which their jobs were queued. */
typedef struct {
    task_t *items;
    size_t count;
} tasks_t;

/* Returns the first task of the highest round with this purpose, or NULL. */
const task_t *tasks_find(const tasks_t *self, const char *purpose);

/* Returns a task without a verdict whose job was lost or cancelled, or NULL. Such a job says
 * nothing about the code. If the one that is returned may be retried, so may all the others. */
const task_t *tasks_find_interrupted(const tasks_t *self, int64_t retries_max);
bool task_may_be_retried(const task_t *self, int64_t retries_max);

/* Says why the task has no report. It is absent if the task has one. */
bytes_t task_why_no_report(const task_t *self);
/* Returns the warning about an act that the sandbox blocked and the code caught, if it has one. */
bytes_t task_blocked_act(const task_t *self);
/* If the code asked for a host that it declares and has not been granted, says so. */
bytes_t task_lacked_grant(const task_t *self);

/* For a labelled task. Appends "LABEL (job ID), on INPUTS: WHAT HAPPENED". */
void task_describe(const task_t *self, buffer_t *out);
/* Returns the same as an object, for a verdict's evidence. */
json_t *task_evidence(const task_t *self);

/* Returns a JSON string that `jsonb` can hold, of at most `size_max` bytes. Absent text is null. */
json_t *evidence_text(bytes_t text, size_t size_max);
/* Returns the pieces of `text` between its separators, as a JSON array. */
json_t *evidence_list(bytes_t text, char separator);
