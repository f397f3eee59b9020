#include "worker/resident/agent.h"

#include "base/json_scan.h"
#include "base/text.h"
#include "base/vocabulary.h"
#include "proto/json/reply.h"
#include "proto/json/write.h"
#include "worker/channel.h"

/* An agent may use only these error codes. None of them makes a client send the request again, or
 * take its token for a bad one. */
#define AGENT_CODES "invalid not_found forbidden conflict too_large timeout lost"

void agent_add_job(const char *module, buffer_t *out)
{
    CLEANUP(buffer_free) buffer_t inner = {0};
    frame_add(&inner, FRAME_ENTRY, bytes_of(module));
    frame_add(&inner, FRAME_NAME, bytes_of("agent"));
    frame_add(&inner, FRAME_SOURCE, bytes_of(""));
    frame_add(out, FRAME_JOB, buffer_bytes(&inner));
}

int agent_add_call(int64_t number, wire_t *order, bytes_t state, const resident_status_t *status,
                   const settings_t *settings, const chunk_store_t *store, buffer_t *out,
                   fault_t *fault)
{
    op_t op;
    CLEANUP(buffer_free) buffer_t body = {0};
    if (operation_find(wire_bytes(order, "op"), &op, fault) < 0)
        return fault_wrap(fault, "its worker is too old");
    buffer_format(&body,
                  "{\"number\":%" PRId64 ",\"op\":\"%s\",\"timeout_ms\":%" PRId64
                  ",\"log_mb\":%" PRId64 ",\"output_mb\":%" PRId64 ",\"memory_bytes\":%" PRId64
                  ",\"cpu_percent\":%.1f",
                  number, operations[op].name, wire_int(order, "timeout_ms"), settings->log_mb,
                  settings->output_mb, status->memory_bytes, status->cpu_percent);
    json_add_value(&body, "extra", wire_bytes(order, "extra"));
    json_add_key(&body, "given");
    wire_t *arguments = operation_calls_resident(&operations[op]) ? wire_get(order, "args") : NULL;
    if (request_add_json(operations[op].fields, arguments, store, &body, fault) < 0)
        return fault_code(fault);
    buffer_format(&body, "}\n");
    buffer_add(&body, wire_bytes(wire_get(order, "data") ? order : arguments, "data"));
    if (state.data)
        buffer_join(&body, "\n", state);
    frame_add(out, FRAME_CALL, buffer_bytes(&body));
    return 0;
}

void agent_add_save(int64_t number, int64_t wait_ms, buffer_t *out)
{
    CLEANUP(buffer_free) buffer_t body = {0};
    buffer_format(&body,
                  "{\"number\":%" PRId64 ",\"op\":\"%s\",\"timeout_ms\":%" PRId64
                  ",\"extra\":{\"bytes_max\":%" PRId64 "},\"given\":{}}\n",
                  number, operations[OP_resident_save].name, wait_ms, STATE_BYTES_MAX);
    frame_add(out, FRAME_CALL, buffer_bytes(&body));
}

static bool is_object(bytes_t json)
{
    return json.size > 1 && json.data[0] == '{' && json.data[json.size - 1] == '}' &&
           text_is_clean(json) &&
           json_scan_whole(&(json_scan_t){json, JSON_DEPTH_CEILING}, NULL) == 0;
}

bool agent_read_reply(bytes_t body, agent_reply_t *ret_reply)
{
    bytes_t number, code, said;
    if (!bytes_split(&body, ' ', &number) || !bytes_split(&body, '\n', &code) ||
        !bytes_split(&body, '\n', &said) || body.size > PIECE_BYTES_MAX)
        return false;
    CLEANUP(memory_free) char *digits = bytes_string(bytes_slice(number, 0, sizeof(digits_t)));
    *ret_reply = (agent_reply_t){strtoll(digits, NULL, 10), .result = said, .data = body};
    if (bytes_has_word(bytes_of(AGENT_CODES), code)) {
        fault_write(&ret_reply->fault, message_error_code(code), "%.*s", BYTES_FORMAT(body));
        return said.size == 0 || is_object(said);
    }
    ret_reply->stream = bytes_is(code, stream_name(STREAM_STDERR)) ? STREAM_STDERR : STREAM_STDOUT;
    ret_reply->is_printed = bytes_is(code, stream_name(ret_reply->stream));
    ret_reply->is_state = bytes_is(code, "state");
    bool goes_on = ret_reply->is_printed || ret_reply->is_state;
    if (goes_on) /* There is no result yet, so that line is not checked. */
        ret_reply->result = BYTES_NONE;
    return goes_on || (bytes_is(code, "ok") && is_object(said));
}
