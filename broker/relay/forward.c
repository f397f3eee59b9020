#include "broker/relay/forward.h"

static void begin(call_t *call, row_t resident)
{
    call->addressee_id = row_number(resident, "worker_id");
    call->resident_id = row_number(resident, "id");
    message_begin_order(&call->order);
    pack_int(&call->order, "resident", call->resident_id);
}

int forward_call(call_t *call, row_t resident, forward_options_t options)
{
    packer_t *out = &call->order;
    begin(call, resident);
    pack_binary(out, "call", call_id(call));
    pack_string(out, "op", operations[call->op].name);
    pack_value(out, "args", call->arguments);
    pack_binary(out, "extra", options.extra);
    pack_binary(out, "data", options.data);
    pack_int(out, "timeout_ms", options.timeout_ms ? options.timeout_ms : FORWARD_USUAL_TIMEOUT_MS);
    pack_bool(out, "wants_report", options.wants_report || options.starts);
    pack_string(out, "refusal", options.refusal);
    if (options.starts) {
        pack_map(out, "start");
        pack_text(out, "kind", row_bytes(resident, "kind"));
        pack_int(out, "memory_mb", row_number(resident, "memory_mb"));
        pack_text(out, "requires", options.requires);
        pack_end(out);
    }
    pack_end(out);
    return message_check_size(out, call->op, &call->fault);
}

void forward_end(call_t *call, row_t resident)
{
    begin(call, resident);
    pack_bool(&call->order, "ends", true);
    pack_end(&call->order);
}

wire_t *forward_answer(const call_t *call)
{
    return wire_get(call->answer->envelope, "args");
}

static int error_of(call_t *call)
{
    wire_t *answer = forward_answer(call);
    if (!wire_get(answer, "code"))
        return 0;
    return fault_set(&call->fault, message_error_code(wire_bytes(answer, "code")), "%.*s",
                     WIRE_FORMAT(answer, "message"));
}

int forward_pass_answer_on(call_t *call)
{
    pack_value(&call->reply, "result", wire_get(forward_answer(call), "result"));
    pack_value(&call->reply, "data", wire_get(forward_answer(call), "data"));
    return error_of(call);
}

bytes_t forward_printed(const call_t *call)
{
    if (!call->answer || !wire_get(forward_answer(call), "code"))
        return BYTES_NONE;
    bytes_t result = wire_bytes(forward_answer(call), "result");
    return result.data ? result : wire_bytes(forward_answer(call), "data");
}

resident_report_t forward_read_report(wire_t *report, int64_t worker_id)
{
    return (resident_report_t){
        .id = wire_int(report, "resident"),
        .worker_id = worker_id,
        .number = wire_int(report, "number"),
        .standing = wire_bytes(report, "standing"),
        .memory_bytes = wire_int(report, "memory_bytes"),
        .cpu_percent = wire_real(report, "cpu_percent"),
        .is_ready = wire_bool(report, "is_ready"),
        .ended = wire_bytes(report, "ended"),
        .sample = wire_int(report, "sample"),
        .parting = (parting_t)wire_int(report, "parting"),
        .state_pieces = wire_int(report, "state_pieces"),
    };
}

int forward_take_answer(call_t *call)
{
    resident_report_t report =
        forward_read_report(wire_get(forward_answer(call), "report"), call->addressee_id);
    resident_record(call->db, &report);
    return error_of(call);
}
