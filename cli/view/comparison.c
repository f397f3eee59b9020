#include "cli/view/comparison.h"

#include "base/json_compare.h"
#include "base/text.h"

#define SHOWN_MAX 20

typedef struct {
    outcome_t outcome;
    buffer_t answer;
} first_t;

struct comparison {
    size_t environment_count, input_count, seen, differing;
    first_t *firsts; /* for each input */
    buffer_t first_environment, lines;
    char *latest;
};

comparison_t *comparison_new(size_t environment_count, size_t input_count)
{
    comparison_t *self = memory_new(1, sizeof(*self));
    *self = (comparison_t){environment_count, input_count,
                           .firsts = memory_new(input_count, sizeof(first_t))};
    return self;
}

void comparison_destroy(comparison_t **self_p)
{
    comparison_t *self = *self_p;
    if (!self)
        return;
    for (size_t i = 0; i < self->input_count; i++)
        buffer_free(&self->firsts[i].answer);
    buffer_free(&self->first_environment);
    buffer_free(&self->lines);
    free(self->firsts);
    free(self->latest);
    memory_free(self_p);
}

/* A run's answer is its output. For a script, which has none, it is what the script printed. */
static void set_answer(buffer_t *answer, const run_t *run)
{
    buffer_set(answer, buffer_bytes(&run->output));
    if (!answer->data)
        text_add_json(answer, buffer_bytes(&run->out));
}

static char *difference_from(const first_t *first, const run_t *run)
{
    if (run->outcome != first->outcome)
        return string_format("the outcome is %s, not %s", outcome_name(run->outcome),
                             outcome_name(first->outcome));
    CLEANUP(buffer_free) buffer_t answer = {0};
    set_answer(&answer, run);
    return run->outcome == OUTCOME_OK
               ? json_difference(buffer_bytes(&first->answer), buffer_bytes(&answer))
               : NULL;
}

const char *comparison_add(comparison_t *self, const run_t *run)
{
    size_t input = self->seen % self->input_count;
    bool is_first = self->seen++ / self->input_count % self->environment_count == 0;
    memory_free(&self->latest);
    if (is_first) {
        self->firsts[input].outcome = run->outcome;
        set_answer(&self->firsts[input].answer, run);
        buffer_set(&self->first_environment, wire_bytes(run->fields, "env"));
        return NULL;
    }
    self->latest = difference_from(&self->firsts[input], run);
    if (self->latest && self->differing++ < SHOWN_MAX)
        buffer_format(&self->lines, "run %" PRId64 ", in %.*s: %s\n", wire_int(run->fields, "id"),
                      WIRE_FORMAT(run->fields, "env"), self->latest);
    return self->latest;
}

void comparison_print(const comparison_t *self)
{
    if (self->differing == 0) {
        puts("The outputs are the same in every environment.");
        return;
    }
    terminal_print(BOLD, "Beside %.*s:\n", BYTES_FORMAT(self->first_environment));
    terminal_indented("  ", PLAIN, buffer_bytes(&self->lines));
    if (self->differing > SHOWN_MAX)
        printf("  and %zu more; --json has them all\n", self->differing - SHOWN_MAX);
}
