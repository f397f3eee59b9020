/* What is particular to a build that revises a reflex: the test that is made of a failed run, and
 * how the model's draft is joined with what was there. These functions are pure. */
#pragma once
#include "rules/flow/task.h"

/* The model must see a source whole to give it back whole. */
#define REVISION_SOURCE_BYTES_MAX (48 * KIB)
/* A run's inputs are written into its test. */
#define REVISION_INPUTS_BYTES_MAX (256 * KIB)

typedef struct {
    int64_t id;
    outcome_t outcome;
    bytes_t inputs;   /* JSON text. It is absent if the run had none. */
    bytes_t defaults; /* The default inputs of its environment, if that has any. */
    bytes_t error_type, error_message, traceback;
    double wall_ms;
} mended_run_t;

/* Appends a test that calls the reflex with the run's inputs. It passes if the reflex returns or
 * raises Reject. The fleet writes it, so that the model cannot make it any easier. */
void revision_write_test(buffer_t *out, bytes_t reflex, const mended_run_t *run);
/* Returns what the report of that test mentions if it fails as the run did. */
bytes_t revision_error_of(const mended_run_t *run);

/* Appends the suite for a draft. If the model has left out a test of `earlier`, its tests are added
 * to those, and otherwise they replace them. The run's test comes last. Any may be absent. */
void revision_join_tests(buffer_t *out, bytes_t earlier, bytes_t drafted, bytes_t run_test);

/* Appends the source with a last line that names the build, in place of any earlier such line. A
 * draft is so never the same content as a version that a person wrote or was allowed anything. */
void revision_sign(buffer_t *out, bytes_t source, int64_t build_id);

/* Given the suite's run on the source that is revised, returns why the run's test may prove nothing
 * there, or NULL if it fails with `error`. */
const char *revision_doubt(const task_t *baseline, int64_t run_id, bytes_t error);
/* Whether the run's test has passed, and was not merely skipped or left out. */
bool revision_is_mended(const task_t *tests, int64_t run_id);
