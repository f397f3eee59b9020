/* The reports of the jobs that work on a reflex, as structs. Each comment names the module of
 * worker/python/reflex_cell/ that writes the report. */
#pragma once
#include "rules/flow/test_results.h"

/* suite.py */
typedef struct {
    const char *why_not_passed; /* It is NULL if the suite passed. */
    bool imports_reflex;
    test_results_t tests;
} suite_report_t;

/* reading/preparation.py. The edits are as retag() takes them. */
typedef struct {
    const json_t *tag_edits;             /* They mark the file as verified. */
    const json_t *tag_and_version_edits; /* They also give the file its new version. */
    const char *outline;                 /* A summary that is made from the code's structure. */
} prepare_report_t;

/* `inputs` and `expected` are JSON text, or NULL. */
typedef struct {
    const char *label, *inputs, *expected;
} planned_input_t;

typedef struct {
    planned_input_t *items;
    size_t count;
} planned_inputs_t;

/* reading/edge_cases.py */
typedef struct {
    const char *problem; /* What is wrong with the examples. With this, there is nothing else. */
    planned_inputs_t examples, earlier, derived, huge;
    const char *warning;  /* Why the examples were ignored, or NULL. */
    const char *of_model; /* What came of the model's proposals, or NULL. */
} plan_report_t;

typedef enum {
    SEVERITY_LOW,
    SEVERITY_MEDIUM,
    SEVERITY_HIGH,
    SEVERITY_COUNT,
} severity_t;

extern const char *const severity_names[SEVERITY_COUNT];

typedef struct {
    const char *file, *rule, *message;
    json_int_t line;
    severity_t severity;
} scan_finding_t;

/* reading/scanner.py */
typedef struct {
    const char *bandit_version;
    struct {
        scan_finding_t *items; /* The gravest come first. */
        size_t count;
    } findings;
} scan_report_t;

typedef struct {
    json_int_t run;
    const char *place; /* Where in the output. It is empty if the two runs end in different ways. */
    const char *before, *after;
} answer_difference_t;

/* reading/comparison.py */
typedef struct {
    struct {
        answer_difference_t *items;
        size_t count;
    } differences;
    struct {
        json_int_t *items;
        size_t count;
    } unsteady; /* The runs on whose inputs the serving version ends in more than one way. */
} comparison_report_t;

/* memory/schema.py. The report of memory/drift.py is a strings_t of the missing columns. */
typedef struct {
    json_int_t tables;
} schema_report_t;
