/* The handlers of box.* and context.*, which make up the sandbox API. The broker keeps each box's
 * row. It forwards whatever happens inside a box to the box's worker, where an agent in the cell
 * answers. */
#include <sodium.h>

#include "base/json_scan.h"
#include "base/payload.h"
#include "base/text.h"
#include "broker/ops/resident/residents.h"
#include "broker/reply.h"
#include "rules/allowance.h"

#define USUAL_TEMPLATE "python-base-v1"
#define USUAL_LIFE_S 300
#define LIFE_S_MAX 3600

/* Defines a handler that only forwards its call to the box's agent. */
#define AGENT_ANSWERS(identifier) \
    int op_##identifier(call_t *call) \
    { \
        return residents_relay(call, (forward_options_t){0}); \
    }

AGENT_ANSWERS(box_metrics)
AGENT_ANSWERS(box_read)
AGENT_ANSWERS(box_files)
AGENT_ANSWERS(box_delete)
AGENT_ANSWERS(box_mkdir)
AGENT_ANSWERS(box_upload)
AGENT_ANSWERS(box_download)
AGENT_ANSWERS(context_create)
AGENT_ANSWERS(context_get)
AGENT_ANSWERS(context_delete)

static int check_size(call_t *call, const char *key)
{
    if (allowance_check_sizes(db_settings(call->db), 0,
                              payload_size(wire_bytes(call->arguments, key)), &call->fault) < 0)
        return fault_wrap(&call->fault, "upload it as a file");
    return 0;
}

int op_box_write(call_t *call)
{
    return check_size(call, "content") < 0 ? fault_code(&call->fault)
                                           : residents_relay(call, (forward_options_t){0});
}

static int relay_within(call_t *call, int64_t asked_ms)
{
    forward_options_t options = {0};
    return residents_timeout(call, asked_ms, &options.timeout_ms) < 0
               ? fault_code(&call->fault)
               : residents_relay(call, options);
}

int op_box_run(call_t *call)
{
    return relay_within(call, wire_int(call->arguments, "timeout"));
}

int op_box_code(call_t *call)
{
    return check_size(call, "code") < 0
               ? fault_code(&call->fault)
               : relay_within(call, wire_int(call->arguments, "timeout") * 1000);
}

static int read_life(call_t *call, int64_t *ret_s)
{
    *ret_s =
        wire_get(call->arguments, "timeout") ? wire_int(call->arguments, "timeout") : USUAL_LIFE_S;
    if (*ret_s >= 1 && *ret_s <= LIFE_S_MAX)
        return 0;
    return fault_set(&call->fault, -EINVAL,
                     "timeout must be from 1 to %d seconds; set it again later to live longer",
                     LIFE_S_MAX);
}

/* Reads an argument that is a JSON object. The object must be in the request itself, and not in
 * chunks. */
static int read_object(call_t *call, const char *key, bytes_t *ret_text)
{
    *ret_text = wire_bytes(call->arguments, key);
    if (!ret_text->data)
        *ret_text = bytes_of("{}");
    if (ret_text->size > 0 && ret_text->data[0] == '{' && text_is_clean(*ret_text) &&
        json_scan_whole(&(json_scan_t){*ret_text, JSON_DEPTH_CEILING}, NULL) == 0)
        return 0;
    return fault_set(&call->fault, -EINVAL, "%s must be a JSON object", key);
}

static int add_box(call_t *call, row_t template, row_t *ret_box)
{
    new_resident_t box = {call->token_id, row_number(template, "memory_mb"),
                          .template_id = row_bytes(template, "id")};
    if (wire_bytes(call->arguments, "provider").size == 0 ||
        wire_bytes(call->arguments, "region").size == 0)
        return fault_set(&call->fault, -EINVAL, "provider and region may be anything but empty");
    if (read_life(call, &box.timeout_s) < 0 || read_object(call, "metadata", &box.metadata) < 0 ||
        residents_read_needs(call, &box.needs) < 0)
        return fault_code(&call->fault);
    return residents_add(call, &box, ret_box);
}

static int show(call_t *call, int64_t id)
{
    row_t box = db_query(call->db, box_show, value_number(id));
    if (!row_number(box, "is_shown"))
        return fault_set(&call->fault, -ENOENT, "sandbox not found");
    reply_columns(&call->reply, box);
    return 0;
}

int op_box_create(call_t *call)
{
    if (call->answer)
        return show(call, call->resident_id);
    bytes_t name = wire_bytes(call->arguments, "template"), variables = BYTES_NONE;
    row_t template =
        db_query(call->db, template_find, value_text(name.size ? name : bytes_of(USUAL_TEMPLATE)));
    if (!row_exists(template))
        return fault_set(&call->fault, -ENOENT,
                         "template not found: '%.*s'; `reflex box template list` shows them",
                         BYTES_FORMAT(name));
    /* The variables may be secrets. They pass on to the box, and are never stored. */
    if (read_object(call, "env_vars", &variables) < 0)
        return fault_code(&call->fault);
    row_t box = residents_begin(call);
    if (!row_exists(box) && add_box(call, template, &box) < 0)
        return fault_code(&call->fault);
    if (row_number(box, "token_id") != call->token_id || row_number(box, "service_id"))
        return fault_set(&call->fault, -EEXIST, "this request's id has been used for another");
    if (!row_number(box, "is_live"))
        return residents_refuse(call, box);
    if (bytes_is(row_bytes(box, "status"), "running"))
        return show(call, row_number(box, "id"));
    const char *extra = db_format(call->db, "{\"language\":\"%.*s\",\"memory_mb\":%" PRId64 "}",
                                  ROW_FORMAT(template, "language"), row_number(box, "memory_mb"));
    return forward_call(
        call, box,
        (forward_options_t){
            .extra = bytes_of(extra), variables, .starts = true, row_bytes(template, "requires")});
}

int op_box_get(call_t *call)
{
    row_t box;
    return residents_find(call, &box) < 0 ? fault_code(&call->fault)
                                          : show(call, row_number(box, "id"));
}

int op_box_list(call_t *call)
{
    int64_t limit;
    if (residents_limit(call, &limit) < 0)
        return fault_code(&call->fault);
    row_t first = db_query(call->db, box_list, value_number(call->token_id), value_number(limit),
                           call_number(call, "offset"));
    reply_rows(&call->reply, "sandboxes", row_bytes(first, "sandbox_id").data ? first : (row_t){0});
    pack_int(&call->reply, "total", row_number(first, "total"));
    return 0;
}

int op_box_kill(call_t *call)
{
    row_t box;
    if (residents_find(call, &box) < 0)
        return fault_code(&call->fault);
    resident_dismiss(call->db, row_number(box, "id"), "terminated", "it was killed");
    forward_end(call, box);
    pack_string(&call->reply, "message", "Sandbox terminated");
    pack_text(&call->reply, "sandbox_id", row_bytes(box, "uuid"));
    return 0;
}

int op_box_timeout(call_t *call)
{
    row_t box;
    int64_t life_s;
    if (residents_find_live(call, &box) < 0 || read_life(call, &life_s) < 0)
        return fault_code(&call->fault);
    pack_string(&call->reply, "message", "Timeout updated");
    pack_int(&call->reply, "timeout", life_s);
    reply_columns(&call->reply,
                  db_query(call->db, box_set_timeout, row_value(box, "id"), value_number(life_s)));
    return 0;
}

int op_box_host(call_t *call)
{
    row_t box;
    bytes_t base = bytes_of(db_settings(call->db)->box_url);
    if (residents_find_live(call, &box) < 0)
        return fault_code(&call->fault);
    if (wire_int(call->arguments, "port") == 0)
        return fault_set(&call->fault, -EINVAL, "port must be from 1 to 65535");
    if (!base.data)
        return fault_set(&call->fault, -EINVAL,
                         "the brokers do not know where boxes are served; set their "
                         "REFLEX_BOX_URL, and a gateway's REFLEX_BOX_HTTP");
    unsigned char secret[BOX_KEY_DIGITS / 2];
    char fresh[BOX_KEY_DIGITS + 1];
    randombytes_buf(secret, sizeof(secret));
    row_t port =
        db_query(call->db, box_port_put,
                 value_string(sodium_bin2hex(fresh, sizeof(fresh), secret, sizeof(secret))),
                 row_value(box, "id"), call_number(call, "port"));
    base.size -= base.data[base.size - 1] == '/';
    bytes_t before = BYTES_NONE;
    bool has_star = memchr(base.data, '*', base.size);
    bytes_split(&base, '*', &before);
    pack_string(&call->reply, "url",
                db_format(call->db, "%.*s%s%.*s%.*s", BYTES_FORMAT(before), has_star ? "" : "/",
                          ROW_FORMAT(port, "key"), BYTES_FORMAT(base)));
    return 0;
}

/* Forwards an HTTP request that came to a box's host URL. The key in that URL stands in for a
 * token. */
int op_box_visit(call_t *call)
{
    if (call->answer)
        return forward_pass_answer_on(call);
    row_t box =
        db_query(call->db, box_port_find, value_text(wire_bytes(call->message->envelope, "token")));
    if (!row_exists(box))
        return fault_set(&call->fault, -ENOENT, "no sandbox is at this address; it may have ended");
    if (!wire_get(call->arguments, "visit"))
        return 0;
    return forward_call(
        call, box,
        (forward_options_t){.extra = bytes_of(db_format(call->db, "{\"port\":%" PRId64 "}",
                                                        row_number(box, "port")))});
}
