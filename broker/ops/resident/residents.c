#include "broker/ops/resident/residents.h"

#include "base/labels.h"
#include "rules/allowance.h"

#define USUAL_LIMIT 100
#define FULL_RETRY_AFTER_S 5
#define RESIDENT_MB_MIN 32
/* Calls wait this long for a worker to appear that can take a service over. */
#define TAKEOVER_S 10

static bool has_status(row_t resident, const char *status)
{
    return bytes_is(row_bytes(resident, "status"), status);
}

static int find_box(call_t *call, row_t *ret_resident)
{
    row_t box = *ret_resident = db_query(call->db, resident_find, call_text(call, "sandbox_id"));
    if (!row_exists(box) || row_number(box, "service_id"))
        return fault_set(&call->fault, -ENOENT, "sandbox not found");
    if (row_number(box, "token_id") != call->token_id)
        return fault_set(&call->fault, -EPERM, "this sandbox belongs to another token");
    if (row_number(box, "is_live") || has_status(box, "failed"))
        return 0;
    return fault_set(&call->fault, -ENOENT, "sandbox not found: %.*s", ROW_FORMAT(box, "detail"));
}

static int find_service(call_t *call, row_t *ret_resident)
{
    row_t service = *ret_resident = db_query(call->db, service_find, call_text(call, "service"));
    if (!row_exists(service))
        return fault_set(
            &call->fault, -ENOENT,
            "there is no service '%.*s'; `reflex service list` shows those that there are",
            WIRE_FORMAT(call->arguments, "service"));
    if (call->role == ROLE_BOT && row_number(service, "token_id") != call->token_id)
        return fault_set(&call->fault, -EPERM, "the service '%.*s' belongs to another token",
                         WIRE_FORMAT(call->arguments, "service"));
    return 0;
}

int residents_find(call_t *call, row_t *ret_resident)
{
    bool is_box = wire_get(call->arguments, "sandbox_id") &&
                  field_named(operations[call->op].fields, bytes_of("sandbox_id"));
    return (is_box ? find_box : find_service)(call, ret_resident);
}

int residents_refuse(call_t *call, row_t resident)
{
    if (row_number(resident, "is_live"))
        return fault_set(&call->fault, -EEXIST, "it is still starting; ask again once it has");
    if (has_status(resident, "waiting"))
        return fault_set(&call->fault, -EEXIST,
                         "the service '%.*s' waits for a worker that may run it and has room, "
                         "since %.*s; see `reflex worker list`",
                         ROW_FORMAT(resident, "service"), ROW_FORMAT(resident, "detail"));
    if (!row_number(resident, "service_id"))
        return fault_set(&call->fault, -EOWNERDEAD, "the sandbox is lost: %.*s; make another",
                         ROW_FORMAT(resident, "detail"));
    return fault_set(
        &call->fault, has_status(resident, "failed") ? -EOWNERDEAD : -ENOENT,
        "the service '%.*s' is not running: %.*s; `reflex service restart` starts it afresh",
        ROW_FORMAT(resident, "service"), ROW_FORMAT(resident, "detail"));
}

/* Returns the row of resident_place.sql, among the workers that are attached to this broker. */
static row_t find_place(call_t *call, value_t needs, int64_t token_id, bool by_share)
{
    array_t *ids = db_array(call->db, TYPE_BIGINT), *capacities = db_array(call->db, TYPE_BIGINT);
    worker_peers_list(call->worker_peers, ids, capacities, clock_ms());
    return db_query(call->db, resident_place, value_array(ids), value_array(capacities), needs,
                    value_number(token_id), value_number(by_share));
}

/* Returns whether a service that is not running should run again soon. However long it has waited,
 * that is so once a worker has a place for it, or may have one and is yet to attach. */
static bool is_expected(call_t *call, row_t service)
{
    if (!row_number(service, "service_id"))
        return false;
    /* The service may have moved on since its row was read, so only that row's status counts. */
    row_t prospects =
        db_query(call->db, service_prospects, row_value(service, "id"), value_number(TAKEOVER_S));
    if (has_status(service, "creating"))
        return row_number(prospects, "is_resumed");
    if (!has_status(service, "waiting")) /* Its worker has gone, and a scheduler is yet to act. */
        return row_number(service, "is_due") && has_status(service, "failed");
    if (!row_number(prospects, "is_overdue"))
        return true;
    row_t place =
        find_place(call, row_value(service, "needs"), row_number(service, "token_id"), false);
    return row_number(place, "worker_id") ||
           row_number(place, "workers") > row_number(place, "candidates");
}

int residents_find_live(call_t *call, row_t *ret_resident)
{
    if (residents_find(call, ret_resident) < 0)
        return fault_code(&call->fault);
    if (wire_int(call->message->envelope, "age_ms") > row_number(*ret_resident, "age_ms"))
        return fault_set(&call->fault, -EOWNERDEAD,
                         "the service was restarted meanwhile; this may have been carried out "
                         "before that, and is not repeated");
    if (has_status(*ret_resident, "running"))
        return 0;
    if (is_expected(call, *ret_resident))
        return fault_set(&call->fault, -ENOTCONN, "the service is on its way to another worker");
    return residents_refuse(call, *ret_resident);
}

/* A call that waits is sent again and again. If its box ends between two sendings, the worker still
 * has the call's answer, with what it printed. */
static bool was_cut_short(call_t *call, row_t box)
{
    return wire_int(call->message->envelope, "age_ms") > 0 && row_exists(box) &&
           worker_peers_find(call->worker_peers, row_number(box, "worker_id"), &(peer_t){0}) &&
           row_exists(db_query(call->db, box_just_ended, row_value(box, "id")));
}

int residents_relay(call_t *call, forward_options_t options)
{
    row_t resident;
    if (call->answer)
        return forward_pass_answer_on(call);
    int r = residents_find_live(call, &resident);
    if (r == -ENOENT && was_cut_short(call, resident))
        options.refusal = db_format(call->db, "%s", call->fault.message);
    else if (r < 0)
        return r;
    return forward_call(call, resident, options);
}

int residents_check_worker(call_t *call)
{
    row_t worker =
        db_query(call->db, resident_worker, call_number(call, "worker"), value_id(call->key_id));
    if (row_exists(worker))
        return (int)row_number(worker, "drained");
    return fault_set(&call->fault, -ENOENT, "that worker has not synced yet, or is another key's");
}

void residents_take_turn(call_t *call)
{
    db_query(call->db, resident_take_turn);
}

row_t residents_begin(call_t *call)
{
    db_begin(call->db);
    residents_take_turn(call);
    return db_query(call->db, resident_of_request, value_binary(call_id(call)));
}

int residents_read_needs(call_t *call, value_t *ret_needs)
{
    CLEANUP(buffer_free) buffer_t words = {0};
    if (labels_add_list(&words, call_words(call, "labels"), &call->fault) < 0)
        return fault_code(&call->fault);
    array_t *needs = db_array(call->db, TYPE_TEXT);
    for (bytes_t rest = buffer_bytes(&words), need; bytes_split(&rest, ' ', &need);)
        array_add(needs, value_text(need));
    *ret_needs = value_array(needs);
    return 0;
}

/* Unless an operator has set a number, a token is bounded by its share of each worker. */
static bool goes_by_share(const call_t *call)
{
    return db_settings(call->db)->token_residents < 0;
}

static int64_t token_residents_max(const call_t *call)
{
    return goes_by_share(call) ? INT64_MAX : db_settings(call->db)->token_residents;
}

static int refuse_place(call_t *call, row_t place)
{
    int64_t own_max = token_residents_max(call);
    if (row_number(place, "own") < own_max && row_number(place, "workers") == 0)
        return fault_set(&call->fault, -EEXIST,
                         "no worker takes boxes and services, or none has those labels; see "
                         "`reflex worker list`");
    if (row_number(place, "own") < own_max && row_number(place, "candidates") == 0)
        return fault_set(&call->fault, -ENOTCONN,
                         "no worker that could take it is connected to this broker");
    call->retry_after_ms = (int64_t)FULL_RETRY_AFTER_S * 1000;
    if (row_number(place, "own") >= own_max)
        return fault_set(&call->fault, -EAGAIN,
                         "busy: a token may have %" PRId64
                         " boxes and services (REFLEX_TOKEN_RESIDENTS); end one",
                         own_max);
    if (row_number(place, "with_room") > 0)
        return fault_set(&call->fault, -EAGAIN,
                         "busy: this token has its share of boxes and services, which is half of "
                         "the places that other tokens leave on each worker; end one, add a "
                         "worker, or set REFLEX_TOKEN_RESIDENTS");
    return fault_set(&call->fault, -EAGAIN,
                     "busy: each worker has all the boxes and services that it may "
                     "(REFLEX_RESIDENTS); end one, or add a worker");
}

int residents_add(call_t *call, const new_resident_t *wanted, row_t *ret_resident)
{
    db_t *db = call->db;
    row_t place = find_place(call, wanted->needs, wanted->token_id,
                             goes_by_share(call) && !wanted->replaces_one);
    if (!row_number(place, "worker_id") || row_number(place, "own") >= token_residents_max(call))
        return refuse_place(call, place);
    db_query(db, resident_add, value_binary(call_id(call)), value_number(wanted->token_id),
             row_value(place, "worker_id"), wanted->needs, value_number(wanted->memory_mb),
             value_text(wanted->template_id), value_text(wanted->metadata),
             value_id(wanted->timeout_s), value_id(wanted->service_id),
             value_id(wanted->version_id));
    *ret_resident = db_query(db, resident_of_request, value_binary(call_id(call)));
    return 0;
}

static int allow(call_t *call, allowance_t asked, allowance_t usual, allowance_t *ret_allowance)
{
    if (allowance_decide(db_settings(call->db), asked, usual, false, ret_allowance, &call->fault) <
        0)
        return call->fault.code = -EINVAL;
    return 0;
}

int residents_timeout(call_t *call, int64_t asked_ms, int64_t *ret_ms)
{
    allowance_t allowed = {0};
    int r = allow(call, (allowance_t){asked_ms}, (allowance_t){0}, &allowed);
    *ret_ms = allowed.timeout_ms;
    return r;
}

int residents_memory(call_t *call, int64_t usual_mb, int64_t *ret_mb)
{
    allowance_t allowed = {0};
    if (allow(call, (allowance_t){0, wire_int(call->arguments, "memory_mb")},
              (allowance_t){0, usual_mb}, &allowed) < 0)
        return fault_code(&call->fault);
    *ret_mb = allowed.memory_mb;
    return *ret_mb >= RESIDENT_MB_MIN
               ? 0
               : fault_set(&call->fault, -EINVAL, "it needs at least %d MiB of memory",
                           RESIDENT_MB_MIN);
}

int residents_limit(call_t *call, int64_t *ret_limit)
{
    *ret_limit =
        wire_get(call->arguments, "limit") ? wire_int(call->arguments, "limit") : USUAL_LIMIT;
    return *ret_limit
               ? 0
               : fault_set(&call->fault, -EINVAL, "limit must be from 1 to %d", BOX_LIST_MAX);
}
