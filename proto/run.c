#include "proto/run.h"

#include <jansson.h>

#include "base/json_scan.h"
#include "base/tree.h"
#include "proto/json/write.h"
#include "proto/logs.h"

static void gather_log(void *context, int stream, bytes_t chunk)
{
    run_t *self = context;
    buffer_add(stream == STREAM_STDOUT ? &self->out : &self->err, chunk);
}

/* Sets `why_not_passed`. A job whose tests fail still has the outcome `ok`, so only its report
 * shows the failure. Older stored reports of commands have no `passed`, and are judged by their
 * exit status. */
static void read_report(run_t *self, kind_t kind)
{
    buffer_t *why = &self->why_not_passed;
    if (self->outcome != OUTCOME_OK) {
        buffer_format(why, "the %s did not %s: %.*s", kind == KIND_TEST ? "suite" : "command",
                      self->outcome == OUTCOME_REFUSED ? "start" : "finish",
                      BYTES_FORMAT(wire_bytes(self->fields, "error_message")));
        return;
    }
    json_auto_t *report = json_loadb(self->output.data, self->output.size, JSON_ALLOW_NUL, NULL);
    const json_t *passed = json_object_get(report, "passed");
    const char *reason = json_string_value(json_object_get(report, "reason"));
    json_int_t status = json_integer_value(json_object_get(report, "status"));
    if (json_is_true(passed))
        return;
    if (reason)
        buffer_format(why, "%s", reason);
    else if (status != 0)
        buffer_format(why, "the command ended with status %lld", status);
    else if (!report || kind == KIND_TEST)
        buffer_format(why, "its report cannot be read");
}

int run_complete(run_t *self, client_t *client, fault_t *fault)
{
    wire_t *fields = self->fields;
    self->outcome = outcome_parse(wire_bytes(fields, "outcome"));
    buffer_add(&self->out, wire_bytes(fields, "stdout"));
    buffer_add(&self->err, wire_bytes(fields, "stderr"));
    if (payload_read(client_chunks(client), wire_bytes(fields, "output"), &self->output, fault) <
            0 ||
        payload_read(client_chunks(client), wire_bytes(fields, "files"), &self->files, fault) < 0)
        return fault_code(fault);
    /* The output is checked because it is copied into our own JSON unchanged. */
    json_scan_t scan = {buffer_bytes(&self->output), JSON_DEPTH_CEILING};
    if (self->output.data && json_scan_whole(&scan, NULL) < 0)
        return fault_set(fault, -EIO, "the stored output of run %" PRId64 " is not JSON",
                         wire_int(fields, "id"));
    kind_t kind = kind_parse(wire_bytes(fields, "kind"));
    self->has_tests = self->outcome && (kind == KIND_TEST || kind == KIND_COMMAND);
    if (self->has_tests)
        read_report(self, kind);
    if (!wire_bool(fields, "logs_apart"))
        return 0;
    return logs_read(client, (logs_cursor_t){wire_int(fields, "id"), gather_log, self}, false,
                     fault);
}

void run_free(run_t *self)
{
    buffer_free(&self->output);
    buffer_free(&self->files);
    buffer_free(&self->out);
    buffer_free(&self->err);
    buffer_free(&self->why_not_passed);
}

static void copy_field(const run_t *self, buffer_t *out, const char *key, const char *field)
{
    json_add_key(out, key);
    json_add_wire(out, wire_get(self->fields, field));
}

static int add_path(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    (void)payload, (void)fault;
    json_add_separator(context);
    json_add_string(context, bytes_of(path));
    return 0;
}

void run_add_json(const run_t *self, buffer_t *out)
{
    buffer_format(out, "{");
    json_add_members(out, self->fields,
                     (const char *[]){"id", "reflex", "version", "outcome", NULL});
    json_add_key(out, "output");
    buffer_add(out, self->output.data ? buffer_bytes(&self->output) : bytes_of("null"));

    json_add_key(out, "error");
    if (self->outcome != OUTCOME_OK && wire_get(self->fields, "error_type")) {
        buffer_format(out, "{");
        copy_field(self, out, "type", "error_type");
        copy_field(self, out, "message", "error_message");
        copy_field(self, out, "traceback", "traceback");
        buffer_format(out, "}");
    } else {
        json_add_wire(out, NULL);
    }
    json_add_text(out, "stdout", buffer_bytes(&self->out));
    json_add_text(out, "stderr", buffer_bytes(&self->err));
    copy_field(self, out, "warnings", "warnings");

    fault_t unused;
    buffer_format(out, ",\"files\":[");
    tree_each(buffer_bytes(&self->files), add_path, out, &unused);
    buffer_format(out, "],\"metrics\":{");
    json_add_members(
        out, self->fields,
        (const char *[]){"wall_ms", "cpu_ms", "memory_peak_bytes", "return_bytes", "tokens", NULL});
    buffer_format(out, "},\"trust\":{");
    copy_field(self, out, "delta", "trust_delta");
    copy_field(self, out, "score", "trust_score");
    buffer_format(out, "}");
    json_add_members(
        out, self->fields,
        (const char *[]){"worker", "attempts", "state", "env", "runtime", "verified", NULL});
    if (self->has_tests) {
        buffer_format(out, ",\"passed\":%s", self->why_not_passed.data ? "false" : "true");
        json_add_text(out, "reason", buffer_bytes(&self->why_not_passed));
    }
}
