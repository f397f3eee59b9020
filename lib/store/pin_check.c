#include "store/pin_check.h"

#include "base/json_compare.h"
#include "store/chunk.h"
#include "store/job.h"

/* An output that is one of two at random gets through five repeats once in 32 times. */
#define REPEATS 5
#define REPEATS_IF_SLOW 2
#define SLOW_MS 1000

static void order_repeats(db_t *db, row_t run, int64_t token_id)
{
    job_spec_t repeat = {
        .kind = KIND_TRIAL,
        .mounts = {row_number(run, "reflex_id"), row_number(run, "source_id"),
                   .environment = row_bytes(run, "environment"),
                   .environment_files = row_bytes(run, "environment_files")},
        .limits = {row_number(run, "timeout_ms")},
        .inputs = row_bytes(run, "inputs"),
    };
    /* Each repeat of a run with the network may have its effect again. */
    size_t count = needs_have_effects(row_bytes(run, "needs")) ? 1
                   : row_real(run, "wall_ms") > SLOW_MS        ? REPEATS_IF_SLOW
                                                               : REPEATS;
    job_spec_t specs[REPEATS];
    for (size_t i = 0; i < count; i++)
        specs[i] = repeat;
    const queued_job_t *jobs = job_queue(db, (job_owner_t){token_id}, specs, count);

    array_t *ids = db_array(db, TYPE_BIGINT);
    for (size_t i = 0; i < count; i++)
        array_add(ids, value_number(jobs[i].id));
    db_query(db, pin_repeat_put, row_value(run, "id"), value_array(ids));
}

static int compare(db_t *db, int64_t run_id, bytes_t answer, row_t repeat, fault_t *fault)
{
    bytes_t given = row_bytes(repeat, "answer");
    if (!given.data || bytes_equal(given, answer))
        return 0;
    chunk_store_t store = chunk_store(db);
    CLEANUP(buffer_free) buffer_t expected = {0};
    CLEANUP(buffer_free) buffer_t actual = {0};
    if (payload_read(&store, answer, &expected, fault) < 0)
        return fault_code(fault);
    /* What a script printed is no payload, so it may be long. */
    if (!payload_is_reference(given))
        buffer_set(&actual, given);
    else if (payload_read(&store, given, &actual, fault) < 0)
        return fault_code(fault);
    CLEANUP(memory_free)
    char *difference = json_difference(buffer_bytes(&expected), buffer_bytes(&actual));
    if (!difference)
        return 0;
    return fault_set(fault, -EINVAL,
                     "run %" PRId64 " does not repeat, so no later version could match it: in job "
                     "%" PRId64
                     ", %s; take the time and chance out of its output, and pin a new run",
                     run_id, row_number(repeat, "id"), difference);
}

static bool are_good(row_t repeats)
{
    ROWS_EACH (repeat, repeats)
        if (!row_bytes(repeat, "answer").data)
            return false;
    return row_exists(repeats);
}

static bool ended_before_request(row_t repeats)
{
    ROWS_EACH (repeat, repeats)
        if (!row_number(repeat, "ended_before"))
            return false;
    return true;
}

int pin_check(db_t *db, row_t run, bytes_t answer, int64_t token_id, int64_t age_ms,
              int64_t *ret_awaited, fault_t *fault)
{
    int64_t id = row_number(run, "id");
    db_query(db, pin_repeat_lock, value_number(id));
    row_t repeats = db_query(db, pin_repeat_list, value_number(id), value_number(age_ms));
    /* A difference stands for good, or asking often enough would pin any output. */
    ROWS_EACH (repeat, repeats)
        if (compare(db, id, answer, repeat, fault) < 0)
            return fault_code(fault);
    if (!are_good(repeats) && ended_before_request(repeats)) {
        order_repeats(db, run, token_id);
        repeats = db_query(db, pin_repeat_list, value_number(id), value_number(age_ms));
    }
    *ret_awaited = 0;
    ROWS_EACH (repeat, repeats)
        if (!row_bytes(repeat, "outcome").data)
            *ret_awaited = row_number(repeat, "id");
    ROWS_EACH (repeat, repeats)
        if (!*ret_awaited && !row_bytes(repeat, "answer").data)
            return fault_set(fault, -EINVAL,
                             "run %" PRId64 " is not pinned, because a repeat of it ended `%.*s`: "
                             "%.*s. Asking again repeats it again",
                             id, ROW_FORMAT(repeat, "outcome"),
                             ROW_FORMAT(repeat, "error_message"));
    return 0;
}
