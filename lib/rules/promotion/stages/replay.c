/* The stage `replay` compares the version with the one that serves, on the inputs of recent
 * production runs. Each version gets them in sealed runs of its own (rules/sealed.h), and so with
 * its own packages, files and limits.
 *
 * Most answers are equal byte for byte, and that is the end of them. The other inputs go through up
 * to two rounds. In each they are run some more, to show what is random, and a comparison job
 * (reading/comparison.py) says which of them still differ. */
#include "base/not_checked.h"
#include "base/text.h"
#include "base/tree.h"
#include "rules/promotion/facts.h"
#include "rules/promotion/reports.h"

#define PURPOSE_CANDIDATE "candidate"
#define PURPOSE_COMPARISON "comparison"

#define ROUNDS 2
#define CANDIDATE_RUNS 2
/* An answer that is one of two at random passes for a difference once in 2^17 times. */
#define SERVING_RUNS_MAX 16
#define SERVING_RUNS_AT_FIRST 3
#define SERVING_RUNS_IF_SLOW 5
#define SLOW_MS 1000
/* When more inputs than this differ after the first round, chance is not the cause. */
#define LAST_ROUND_INPUTS_MAX 100

#define LISTED_MAX 50
#define TOLD_MAX 3
#define TEXT_BYTES_MAX 300

typedef struct {
    const task_t *items[SERVING_RUNS_MAX];
    size_t count;
} answers_t;

/* One real input, and what is known of it so far. */
typedef struct {
    const real_run_t *run;
    answers_t before, after;
    enum {
        INPUT_SAME,
        INPUT_DIFFERS,
        INPUT_NOT_COMPARED, /* The serving version does not answer it, or not every time. */
    } standing;
    bool is_in_round;
    const answer_difference_t *difference;
} input_t;

typedef struct {
    const replay_facts_t *replay;
    const tasks_t *tasks;
    ruling_t *ruling;
    struct {
        input_t *items;
        size_t count;
    } inputs;
} inquiry_t;

/* A task's label is the serving version's, so the stage starts afresh after a rollback. */
static bool is_own(const inquiry_t *self, const task_t *task, const char *purpose, int64_t round)
{
    return task->round == round && bytes_is(task->purpose, purpose) &&
           bytes_is(task->check, "replay") && bytes_equal(task->label, self->replay->serving.label);
}

static void gather(inquiry_t *self)
{
    self->inputs.items =
        arena_alloc(&self->ruling->arena, self->replay->runs.count, sizeof(input_t));
    ITEMS_EACH (run, self->replay->runs) {
        input_t *input = &self->inputs.items[self->inputs.count++];
        input->run = run;
        ITEMS_EACH (task, *self->tasks) {
            answers_t *side = is_own(self, task, PURPOSE_BASELINE, run->id)    ? &input->before
                              : is_own(self, task, PURPOSE_CANDIDATE, run->id) ? &input->after
                                                                               : NULL;
            if (side && side->count < ARRAY_LEN(side->items))
                side->items[side->count++] = task;
        }
    }
}

static void order_up_to(const inquiry_t *self, const input_t *input, size_t before, size_t after)
{
    const replay_facts_t *replay = self->replay;
    const real_run_t *run = input->run;
    for (size_t i = input->after.count; i < after; i++)
        ruling_order(self->ruling,
                     (order_t){PURPOSE_CANDIDATE,
                               sealed_job(&replay->candidate, run->inputs, run->timeout_ms),
                               run->id, replay->serving.label});
    for (size_t i = input->before.count; i < before; i++)
        ruling_order(self->ruling,
                     (order_t){PURPOSE_BASELINE,
                               sealed_job(&replay->serving, run->inputs, run->timeout_ms), run->id,
                               replay->serving.label});
}

/* The serving version promises nothing about an input on which it breaks. */
static void compare_first_answers(input_t *input)
{
    const task_t *before = input->before.items[0], *after = input->after.items[0];
    if (before->outcome != OUTCOME_OK && before->outcome != OUTCOME_REJECTED)
        input->standing = INPUT_NOT_COMPARED;
    else if (before->outcome != after->outcome || !bytes_equal(before->output, after->output))
        input->standing = INPUT_DIFFERS;
}

/* Equal outputs share a file. */
static json_t *describe_answers(const answers_t *side, buffer_t *manifest)
{
    json_t *list = json_array();
    for (size_t i = 0; i < side->count; i++) {
        const task_t *task = side->items[i];
        size_t first = 0;
        while (!bytes_equal(side->items[first]->output, task->output))
            first++;
        CLEANUP(memory_free) char *file = string_format("%" PRId64, side->items[first]->job_id);
        if (first == i && task->output.data)
            tree_add(manifest, bytes_of(file), task->output);
        json_array_append_new(
            list, json_pack("{s:s, s:s, s:o, s:o}", "outcome", outcome_name(task->outcome), "file",
                            file, "error_type", evidence_text(task->error_type, TEXT_BYTES_MAX),
                            "error", evidence_text(task->error_message, TEXT_BYTES_MAX)));
    }
    return list;
}

static void order_comparison(const inquiry_t *self, int64_t round)
{
    arena_t *arena = &self->ruling->arena;
    buffer_t manifest = {0};
    json_t *cases = json_array();
    ITEMS_EACH (input, self->inputs)
        if (input->is_in_round)
            json_array_append_new(cases,
                                  json_pack("{s:I, s:o, s:o}", "run", (json_int_t)input->run->id,
                                            "before", describe_answers(&input->before, &manifest),
                                            "after", describe_answers(&input->after, &manifest)));
    json_auto_t *inputs = json_pack("{s:o}", "cases", cases);
    job_spec_t job = {KIND_COMPARISON,
                      {.files = arena_keep_buffer(arena, &manifest)},
                      .inputs = arena_json_text(arena, inputs),
                      .audience = {AUDIENCE_OPERATORS}};
    ruling_order(self->ruling,
                 (order_t){PURPOSE_COMPARISON, job, round, self->replay->serving.label});
}

static void apply_comparison(input_t *input, const comparison_report_t *report)
{
    input->standing = INPUT_SAME;
    ITEMS_EACH (run, report->unsteady)
        if (*run == input->run->id)
            input->standing = INPUT_NOT_COMPARED;
    ITEMS_EACH (difference, report->differences) {
        if (difference->run == input->run->id) {
            input->standing = INPUT_DIFFERS;
            input->difference = difference;
        }
    }
}

/* Returns false if it has ordered jobs, or has given a verdict because the comparison broke. */
static bool take_round(inquiry_t *self, int64_t round)
{
    size_t count = 0;
    ITEMS_EACH (input, self->inputs) {
        input->is_in_round =
            input->standing == INPUT_DIFFERS && (round < ROUNDS || count < LAST_ROUND_INPUTS_MAX);
        if (!input->is_in_round)
            continue;
        count++;
        size_t last =
            input->before.items[0]->wall_ms > SLOW_MS ? SERVING_RUNS_IF_SLOW : SERVING_RUNS_MAX;
        order_up_to(self, input, round < ROUNDS ? SERVING_RUNS_AT_FIRST : last, CANDIDATE_RUNS);
    }
    if (count == 0 || self->ruling->orders.count > 0)
        return count == 0;

    const task_t *comparison = NULL;
    ITEMS_EACH (task, *self->tasks)
        if (is_own(self, task, PURPOSE_COMPARISON, round))
            comparison = task;
    if (!comparison) {
        order_comparison(self, round);
        return false;
    }
    if (!comparison->report) {
        ruling_give(self->ruling, VERDICT_WAITING,
                    "%zu real input%s got another answer, and chance could not be ruled out (job "
                    "%" PRId64 "): %.*s",
                    PLURAL(count), comparison->job_id,
                    BYTES_FORMAT(text_head(task_why_no_report(comparison), TEXT_BYTES_MAX)));
        return false;
    }
    ITEMS_EACH (input, self->inputs)
        if (input->is_in_round)
            apply_comparison(input, comparison->report);
    return true;
}

static void tell_difference(const input_t *input, json_t *listed, buffer_t *told)
{
    const answer_difference_t *it = input->difference;
    const task_t *before = input->before.items[0], *after = input->after.items[0];
    if (json_array_size(listed) < TOLD_MAX)
        buffer_format(told,
                      "\nrun %" PRId64 ", %s%.*s: %s%s%s (job %" PRId64
                      "), and now %s (job %" PRId64 ")",
                      input->run->id, after->shown_inputs.data ? "on " : "with no inputs",
                      BYTES_FORMAT(after->shown_inputs), it->place,
                      *it->place ? " was " : "before: ", it->before, before->job_id, it->after,
                      after->job_id);
    if (json_array_size(listed) < LISTED_MAX)
        json_array_append_new(
            listed, json_pack("{s:I, s:o, s:s, s:s, s:s, s:I, s:I}", "run", (json_int_t)it->run,
                              "inputs", evidence_text(after->shown_inputs, TEXT_BYTES_MAX), "place",
                              it->place, "before", it->before, "after", it->after, "serving_job",
                              (json_int_t)before->job_id, "job", (json_int_t)after->job_id));
}

static void add_gap(ruling_t *ruling, const char *text)
{
    buffer_format(&ruling->detail, "\n" NOT_CHECKED_IN_DETAIL "%s", text);
    json_array_append_new(json_object_get(ruling->evidence, "not_checked"),
                          evidence_text(bytes_of(text), SIZE_MAX));
}

static void tell_gaps(const inquiry_t *self, size_t not_compared)
{
    const replay_facts_t *replay = self->replay;
    arena_t *arena = &self->ruling->arena;
    if (not_compared > 0)
        add_gap(self->ruling,
                arena_format(arena, "%zu input%s on which %.*s fails here", PLURAL(not_compared),
                             BYTES_FORMAT(replay->serving.label)));
    bytes_t lacks = replay->candidate.lacks.data ? replay->candidate.lacks : replay->serving.lacks;
    if (lacks.data)
        add_gap(self->ruling,
                arena_format(arena, "what depends on %.*s, which a replay goes without",
                             BYTES_FORMAT(lacks)));
}

/* An input that was not compared is a doubt if the serving version did answer it in production. */
static void conclude(const inquiry_t *self)
{
    ruling_t *ruling = self->ruling;
    bytes_t serving = self->replay->serving.label;
    size_t differing = 0, compared = 0, lost = 0;
    json_t *listed = json_array();
    CLEANUP(buffer_free) buffer_t told = {0};
    ITEMS_EACH (input, self->inputs) {
        compared += input->standing != INPUT_NOT_COMPARED;
        lost += input->standing == INPUT_NOT_COMPARED && input->run->has_passed;
        differing += input->standing == INPUT_DIFFERS;
        if (input->standing == INPUT_DIFFERS)
            tell_difference(input, listed, &told);
    }
    ruling->evidence =
        json_pack("{s:I, s:I, s:I, s:o, s:[]}", "inputs", (json_int_t)self->inputs.count,
                  "compared", (json_int_t)compared, "differing", (json_int_t)differing,
                  "differences", listed, "not_checked");
    if (differing > 0)
        ruling_give(ruling, VERDICT_WAITING,
                    "another answer than %.*s gives, on %zu of %zu real input%s%s",
                    BYTES_FORMAT(serving), differing, PLURAL(compared), told.data);
    else if (lost > 0)
        ruling_give(ruling, VERDICT_WAITING,
                    "%zu of %zu real input%s could not be compared, since %.*s answers those only "
                    "in production",
                    lost, PLURAL(self->inputs.count), BYTES_FORMAT(serving));
    else if (compared == 0)
        ruling_give(ruling, VERDICT_SKIPPED, "no real input could be compared");
    else
        ruling_give(ruling, VERDICT_PASSED, "the same answer as %.*s gives, on %zu real input%s",
                    BYTES_FORMAT(serving), PLURAL(compared));
    tell_gaps(self, self->inputs.count - compared);
}

void stage_replay(const facts_t *facts, ruling_t *ruling)
{
    const replay_facts_t *replay = &facts->promotion->replay;
    if (replay->runs.count == 0) {
        ruling_give(ruling, VERDICT_SKIPPED, "%s",
                    replay->wanted == 0           ? "not asked for"
                    : !replay->serving.label.data ? "no version serves, to be compared with"
                                                  : "the fleet has no production run of it");
        return;
    }
    inquiry_t self = {replay, &facts->tasks, ruling};
    gather(&self);
    ITEMS_EACH (input, self.inputs)
        order_up_to(&self, input, 1, 1);
    if (ruling->orders.count > 0)
        return;
    ITEMS_EACH (input, self.inputs)
        compare_first_answers(input);
    for (int64_t round = 1; round <= ROUNDS; round++)
        if (!take_round(&self, round))
            return;
    conclude(&self);
}
