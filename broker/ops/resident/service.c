/* The handlers of service.*. The broker decides which code a service has, and on which worker it
 * runs. The service's supervisor, inside its cell, does the rest. */
#include <sodium.h>

#include "base/tree.h"
#include "broker/ops/resident/residents.h"
#include "broker/reply.h"
#include "rules/allowance.h"
#include "rules/service/plan.h"
#include "store/chunk.h"

/* A service's files go to the worker in one message, in base64. */
#define FILES_BYTES_MAX (512 * KIB)
#define FILES_TEXT_BYTES_MAX MESSAGE_BYTES_FULL

typedef struct {
    db_t *db;
    json_t *files;
    bytes_t plan;
    int64_t bytes;
} service_folder_t;

static int too_large(fault_t *fault)
{
    return fault_set(fault, -E2BIG,
                     "a service's files may have %" PRId64
                     " KiB in all; leave data out of its folder",
                     FILES_BYTES_MAX / KIB);
}

static int add_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    service_folder_t *self = context;
    bytes_t content;
    if ((self->bytes += payload_size(payload)) > FILES_BYTES_MAX)
        return too_large(fault);
    if (chunk_read(self->db, payload, &content, fault) < 0)
        return fault_code(fault);
    size_t size = sodium_base64_encoded_len(content.size, sodium_base64_VARIANT_ORIGINAL);
    json_object_set_new(self->files, path,
                        json_string(sodium_bin2base64(
                            db_alloc(self->db, size, 1), size, (const unsigned char *)content.data,
                            content.size, sodium_base64_VARIANT_ORIGINAL)));
    if (plan_is_its_file(path))
        self->plan = content;
    return 0;
}

/* Stores the request's files as a version, which is to replace `previous_id`. */
static int store_version(call_t *call, int64_t service_id, int64_t previous_id, int64_t *ret_id)
{
    db_t *db = call->db;
    service_folder_t folder = {db, db_json_keep(db, json_object())};
    bytes_t manifest;
    if (chunk_read(db, wire_bytes(call->arguments, "files"), &manifest, &call->fault) < 0 ||
        tree_each(manifest, add_file, &folder, &call->fault) < 0)
        return fault_code(&call->fault);
    json_t *plan = db_json_keep(db, plan_read(folder.plan, &call->fault));
    if (!plan)
        return fault_wrap(&call->fault, "service.yaml");
    CLEANUP(memory_free) char *files = json_dumps(folder.files, JSON_COMPACT | JSON_SORT_KEYS);
    if (strlen(files) > FILES_TEXT_BYTES_MAX)
        return too_large(&call->fault);
    *ret_id = row_number(
        db_query(db, service_version_put, value_number(service_id), value_id(previous_id),
                 value_text(db_json_text(db, plan)), value_string(files),
                 value_string(json_string_value(json_object_get(plan, "version")))),
        "id");
    return 0;
}

/* A service that waits for a worker has not been stopped, and keeps its token's place. */
static bool is_wanted(row_t service)
{
    return row_number(service, "is_live") || bytes_is(row_bytes(service, "status"), "waiting");
}

static int show(call_t *call, int64_t id, const char *result)
{
    reply_columns(&call->reply, db_query(call->db, service_show, value_number(id)));
    pack_string(&call->reply, "result", result);
    return 0;
}

static int load(call_t *call, row_t service, int64_t version_id, bool starts)
{
    row_t version = db_query(call->db, service_version_get, value_number(version_id));
    return forward_call(
        call, service,
        (forward_options_t){
            .extra = row_bytes(version, "extra"), row_bytes(version, "files"), true, starts});
}

/* Goes on with a resident that this request has made, now or in an earlier sending: has its worker
 * start it, or replies if it is running already. */
static int see_started(call_t *call, row_t resident, const char *result)
{
    if (!bytes_equal(row_bytes(resident, "service"), wire_bytes(call->arguments, "service")))
        return fault_set(&call->fault, -EEXIST, "this request's id has been used for another");
    if (!row_number(resident, "is_live"))
        return residents_refuse(call, resident);
    if (bytes_is(row_bytes(resident, "status"), "running"))
        return show(call, row_number(resident, "id"), result);
    return load(call, resident, row_number(resident, "version_id"), true);
}

static int settle(call_t *call, const new_resident_t *wanted, const char *result)
{
    row_t resident = {0};
    if (residents_add(call, wanted, &resident) < 0)
        return fault_code(&call->fault);
    db_query(call->db, service_settle, value_number(wanted->service_id), row_value(resident, "id"));
    return see_started(call, resident, result);
}

/* Ends the start that a new one replaces, so that no worker takes it over. One that has failed
 * stays on record as it is. */
static void retire(call_t *call, row_t old, const char *detail)
{
    resident_end(call->db, row_number(old, "id"), "stopped", bytes_of(detail));
    db_query(call->db, service_abandon, value_number(row_number(old, "id")),
             value_string("stopped"), value_string(detail));
}

int op_service_start(call_t *call)
{
    if (call->answer)
        return show(call, call->resident_id, "started");
    row_t own = residents_begin(call), earlier;
    if (row_exists(own))
        return see_started(call, own, "started");
    if (residents_find(call, &earlier) == -EPERM)
        return fault_code(&call->fault);
    if (is_wanted(earlier))
        return fault_set(&call->fault, -EEXIST,
                         ALREADY_STARTED ": the service '%.*s' is %s; `reflex service reload` "
                                         "changes its code",
                         ROW_FORMAT(earlier, "service"),
                         row_number(earlier, "is_live") ? "running" : "waiting for a worker");
    retire(call, earlier, "it was started anew");
    new_resident_t wanted = {
        call->token_id, .service_id = row_number(
                            db_query(call->db, service_put, call_text(call, "service")), "id")};
    if (residents_memory(call, 0, &wanted.memory_mb) < 0 ||
        residents_read_needs(call, &wanted.needs) < 0 ||
        store_version(call, wanted.service_id, 0, &wanted.version_id) < 0)
        return fault_code(&call->fault);
    return settle(call, &wanted, "started");
}

int op_service_restart(call_t *call)
{
    if (call->answer)
        return show(call, call->resident_id, "restarted");
    row_t own = residents_begin(call), old;
    if (row_exists(own))
        return see_started(call, own, "restarted");
    if (residents_find(call, &old) < 0)
        return fault_code(&call->fault);
    retire(call, old, "it was restarted");
    new_resident_t wanted = {
        row_number(old, "token_id"),   row_number(old, "memory_mb"),
        row_value(old, "needs"),       .service_id = row_number(old, "service_id"),
        row_number(old, "version_id"), .replaces_one = is_wanted(old)};
    return settle(call, &wanted, "restarted");
}

static int show_reloaded(call_t *call, const char *result)
{
    const json_t *said = db_json(call->db, wire_bytes(forward_answer(call), "result"));
    return show(call, call->resident_id,
                json_is_true(json_object_get(said, "changed")) ? result : "no_change");
}

int op_service_reload(call_t *call)
{
    if (call->answer)
        return show_reloaded(call, "reloaded");
    row_t service;
    int64_t version_id = 0;
    if (residents_find_live(call, &service) < 0 ||
        store_version(call, row_number(service, "service_id"), row_number(service, "version_id"),
                      &version_id) < 0)
        return fault_code(&call->fault);
    return load(call, service, version_id, false);
}

/* The call is forwarded even if there is no such version, since it may be the resend of a rollback
 * that has been carried out. If it is not, the service's supervisor refuses it. */
int op_service_rollback(call_t *call)
{
    if (call->answer)
        return show_reloaded(call, "rolled_back");
    row_t service;
    if (residents_find_live(call, &service) < 0)
        return fault_code(&call->fault);
    row_t version = db_query(call->db, service_version_before, row_value(service, "version_id"),
                             call_text(call, "version"));
    return load(call, service, row_number(version, "id"), false);
}

int op_service_stop(call_t *call)
{
    row_t service;
    residents_take_turn(call);
    if (residents_find(call, &service) < 0)
        return fault_code(&call->fault);
    bool changed =
        resident_dismiss(call->db, row_number(service, "id"), "stopped", "it was stopped");
    forward_end(call, service);
    return show(call, row_number(service, "id"), changed ? "stopped" : "no_change");
}

int op_service_call(call_t *call)
{
    forward_options_t options = {0};
    if (allowance_check_sizes(db_settings(call->db), 0,
                              payload_size(wire_bytes(call->arguments, "inputs")),
                              &call->fault) < 0 ||
        residents_timeout(call, wire_int(call->arguments, "timeout_ms"), &options.timeout_ms) < 0)
        return fault_code(&call->fault);
    return residents_relay(call, options);
}

int op_service_list(call_t *call)
{
    call_reply_page(call,
                    db_query(call->db, service_list, call_text(call, "after"), call_page_rows(call),
                             call_text(call, "prefix"), call_reader(call)));
    return 0;
}

int op_service_health(call_t *call)
{
    int64_t id = call->resident_id;
    if (!call->answer) {
        row_t service;
        if (residents_find(call, &service) < 0)
            return fault_code(&call->fault);
        if (bytes_is(row_bytes(service, "status"), "running"))
            return forward_call(call, service, (forward_options_t){.wants_report = true});
        id = row_number(service, "id");
    }
    packer_t *out = &call->reply;
    outlook_t outlook = resident_outlook(call->db, id);
    sample_t change = outlook.trend.change;
    reply_columns(out, db_query(call->db, service_show, value_number(id)));
    pack_map(out, "trend");
    pack_int(out, "seconds", change.seconds);
    pack_int(out, "calls", change.calls);
    pack_int(out, "errors", change.errors);
    pack_int(out, "restarts", change.restarts);
    pack_int(out, "memory_bytes", change.memory_bytes);
    pack_end(out);
    pack_array(out, "warnings");
    if (outlook.storm)
        pack_string(out, NULL, db_format(call->db, "it %s", outlook.storm));
    if (outlook.growth)
        pack_string(out, NULL, db_format(call->db, "it %s", outlook.growth));
    pack_end(out);
    return 0;
}
