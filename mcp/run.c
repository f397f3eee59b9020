#include "mcp/run.h"

#include <sodium.h>

#include "base/tree.h"
#include "mcp/content.h"
#include "mcp/tools/wording.h"
#include "proto/json/write.h"
#include "proto/run.h"

#define FILES_MAX 64
#define POSITION_BITS 39

static void add_cause(mcp_call_t *self, const run_t *run)
{
    wire_t *fields = run->fields;
    CLEANUP(buffer_free) buffer_t cause = {0};
    buffer_format(&cause, "Run %" PRId64 " ended with the outcome `%s`", self->run_id,
                  outcome_name(run->outcome));
    static const char *const parts[][2] = {
        {": ", "error_type"}, {": ", "error_message"}, {"\n", "traceback"}};
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        if (wire_bytes(fields, parts[i][1]).size > 0)
            buffer_join(&cause, parts[i][0], wire_bytes(fields, parts[i][1]));
    mcp_add_text(self, "%s", cause.data);
}

typedef struct {
    mcp_call_t *call;
    const char *place;
    size_t given, left_out;
} files_t;

static int add_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    files_t *files = context;
    /* A file that cannot fit in base64 is not even fetched. */
    if (files->given == FILES_MAX ||
        payload_size(payload) / 3 * 4 > mcp_content_room(files->call)) {
        files->left_out++;
        return 0;
    }
    CLEANUP(buffer_free) buffer_t data = {0};
    if (payload_read(client_chunks(files->call->client), payload, &data, fault) < 0)
        return fault_code(fault);
    mcp_add_file(files->call, files->place, path, buffer_bytes(&data));
    files->given++;
    return 0;
}

static int add_files(mcp_call_t *self, const run_t *run)
{
    CLEANUP(memory_free)
    char *place = string_format("reflex://runs/%" PRId64 "/files/", self->run_id);
    files_t files = {self, place};
    if (tree_each(buffer_bytes(&run->files), add_file, &files, &self->fault) < 0)
        return fault_code(&self->fault);
    if (files.left_out > 0)
        mcp_add_text(self,
                     "This result has no room for %zu of the run's files. `reflex result %" PRId64
                     " --files FOLDER` saves them all.",
                     files.left_out, self->run_id);
    return 0;
}

/* `_meta` tells a program which run this was, and whether it has ended. */
static int answer(mcp_call_t *self, wire_t *fields, mcp_result_t result)
{
    CLEANUP(buffer_free) buffer_t meta = {0};
    buffer_format(&meta, "{\"reflex/run\":{");
    json_add_members(&meta, fields,
                     (const char *[]){"id", "reflex", "version", "state", "outcome", NULL});
    buffer_format(&meta, "}}");
    result.meta = buffer_bytes(&meta);
    return mcp_answer(self, result);
}

static int lose_sight(mcp_call_t *self)
{
    return fault_wrap(&self->fault,
                      "run %" PRId64 " has been submitted, so ask run_result for it later instead "
                      "of calling again",
                      self->run_id);
}

/* The report has all that a model needs, so what pytest has printed is left out. */
static int give_suite(mcp_call_t *self, const run_t *run)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    wording_add_suite(&text, run);
    mcp_add_text(self, "%s", text.data);
    WIRE_EACH (warning, run->fields, "warnings")
        mcp_add_text(self, "warning: %.*s", BYTES_FORMAT(wire_as_bytes(warning)));
    return answer(self, run->fields, (mcp_result_t){.is_error = run->why_not_passed.data});
}

static int give_finished(mcp_call_t *self, wire_t *fields)
{
    CLEANUP(run_free) run_t run = {fields};
    if (run_complete(&run, self->client, &self->fault) < 0)
        return lose_sight(self);
    if (run.outcome == OUTCOME_OK && kind_parse(wire_bytes(fields, "kind")) == KIND_TEST)
        return give_suite(self, &run);
    bool is_error = run.outcome != OUTCOME_OK || run.why_not_passed.data;
    if (run.outcome != OUTCOME_OK)
        add_cause(self, &run);
    else if (is_error)
        mcp_add_text(self, "The tests did not pass: %s", run.why_not_passed.data);
    if (run.outcome == OUTCOME_OK && !mcp_add_json(self, buffer_bytes(&run.output))) {
        is_error = true;
        mcp_add_text(self,
                     "Run %" PRId64 " has ended, but its output of %zu bytes is too large for a "
                     "tool's result. `reflex result %" PRId64 " --json` prints it.",
                     self->run_id, run.output.size, self->run_id);
    }
    mcp_add_printed(self, "stdout", buffer_bytes(&run.out));
    mcp_add_printed(self, "stderr", buffer_bytes(&run.err));
    WIRE_EACH (warning, fields, "warnings")
        mcp_add_text(self, "warning: %.*s", BYTES_FORMAT(wire_as_bytes(warning)));
    if (add_files(self, &run) < 0)
        return lose_sight(self);
    return answer(self, fields, (mcp_result_t){is_error, buffer_bytes(&run.output)});
}

/* This is no error, since a model would then call again and start a second run. */
static int give_unfinished(mcp_call_t *self, wire_t *fields)
{
    int64_t id = self->run_id;
    if (bytes_is(wire_bytes(fields, "state"), "awaiting_approval"))
        mcp_add_text(self,
                     "%.*s is restricted, so it has not run yet: run %" PRId64 " waits for a "
                     "person's approval, which `reflex approve %" PRId64 "` gives. Do not call it "
                     "again. Afterwards, run_result with {\"id\": %" PRId64 "} gives the result.",
                     WIRE_FORMAT(fields, "reflex"), id, id, id);
    else
        mcp_add_text(self,
                     "Run %" PRId64 " has not ended yet, and goes on (its state is `%.*s`). Do not "
                     "call it again: run_result with {\"id\": %" PRId64 "} waits for the result, "
                     "and run_cancel stops the run.",
                     id, WIRE_FORMAT(fields, "state"), id);
    return answer(self, fields, (mcp_result_t){0});
}

/* Returns an open map whose `ids` has the call's run. */
static packer_t pack_run_id(const mcp_call_t *self)
{
    packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_array(&arguments, "ids");
    pack_int(&arguments, NULL, self->run_id);
    pack_end(&arguments);
    return arguments;
}

static mcp_step_t give_run;

static int ask_for_run(mcp_call_t *self, bool waits)
{
    packer_t arguments = pack_run_id(self);
    pack_bool(&arguments, "until_person", true);
    (waits ? mcp_await : mcp_ask)(self, OP_run_get, &arguments, give_run);
    self->on_fault = self->on_stop = self->has_started_run ? lose_sight : NULL;
    return 0;
}

static int give_run(mcp_call_t *self)
{
    wire_t *fields = wire_item(mcp_reply(self), "runs", 0);
    /* A wait that runs out gives no run, so it is fetched again as it is. */
    if (!fields)
        return ask_for_run(self, false);
    return wire_get(fields, "outcome") ? give_finished(self, fields)
                                       : give_unfinished(self, fields);
}

int mcp_run_await(mcp_call_t *self, int64_t run_id)
{
    self->run_id = run_id;
    return ask_for_run(self, true);
}

static int await_submitted(mcp_call_t *self)
{
    self->has_started_run = true;
    return mcp_run_await(self, wire_as_int(wire_item(mcp_reply(self), "ids", 0)));
}

/* A legacy client cancels by a second HTTP request, which any gateway may get. So the run is given
 * a key that both requests can work out. */
static void pack_key(const mcp_call_t *self, bytes_t request_id, packer_t *out)
{
    CLEANUP(memory_free)
    char *text = string_format("%s\n%.*s", self->session, BYTES_FORMAT(request_id));
    unsigned char hash[crypto_generichash_BYTES_MIN];
    char digits[2 * sizeof(hash) + 1];
    crypto_generichash(hash, sizeof(hash), (unsigned char *)text, strlen(text), NULL, 0);
    CLEANUP(memory_free)
    char *key = string_format("mcp-%s", sodium_bin2hex(digits, sizeof(digits), hash, sizeof(hash)));
    pack_string(out, "key", key);
}

int mcp_run_submit(mcp_call_t *self, packer_t *submission)
{
    if (self->session && !self->message.is_modern) {
        pack_key(self, self->message.id, submission);
        /* A client may use an id again. A random place in the key's batch keeps such a request
         * from being given the earlier run. */
        uint64_t random;
        randombytes_buf(&random, sizeof(random));
        pack_int(submission, "position", (int64_t)(random >> (64 - POSITION_BITS)) + 1);
    }
    pack_bool(submission, "check_sizes", true);
    return mcp_ask(self, OP_run_submit, submission, await_submitted);
}

int mcp_run_cancel_in_session(mcp_call_t *self, bytes_t request_id)
{
    packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_key(self, request_id, &arguments);
    return mcp_ask(self, OP_run_cancel, &arguments, mcp_end);
}

int mcp_run_stop(mcp_call_t *self)
{
    packer_t arguments = pack_run_id(self);
    self->has_started_run = false;
    return mcp_ask(self, OP_run_cancel, &arguments, mcp_end);
}
