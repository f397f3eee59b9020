/* The steps of the endpoints for a single run: submitting it, reading its result, and reading a
 * file that it left, or an artifact of a CI run. A broker's operations work on batches, so each of
 * these asks for a batch of one. */
#include <microhttpd.h>

#include "base/tree.h"
#include "gateway/api/endpoints.h"
#include "proto/json/write.h"
#include "proto/run.h"

/* An environment that the request gives no name is stored under this name. */
#define UNNAMED_ENVIRONMENT "request"

typedef struct {
    json_t *name;
    /* This is the payload of the manifest of the environment's files. */
    buffer_t files;
} environment_t;

static void environment_free(environment_t *self)
{
    json_decref(self->name);
    buffer_free(&self->files);
}

static int read_environment(exchange_t *self, environment_t *environment)
{
    bytes_t given = wire_bytes(self->arguments, "env");
    buffer_set(&environment->files, wire_bytes(self->arguments, "env_files"));
    if (given.data && given.data[0] == '"') {
        environment->name = json_loadb(given.data, given.size, JSON_DECODE_ANY, NULL);
        return 0;
    }
    if (given.data || environment->files.data)
        environment->name = json_string(UNNAMED_ENVIRONMENT);
    if (!given.data)
        return 0;
    if (environment->files.data || (given.data[0] != '{' && !payload_is_reference(given)))
        return fault_set(&self->fault, -EINVAL,
                         "env must be a name; or, without env_files, an object of variables");
    CLEANUP(buffer_free) buffer_t manifest = {0};
    tree_add(&manifest, bytes_of("variables.json"), given);
    return payload_make(client_chunks(self->client), buffer_bytes(&manifest), &environment->files,
                        &self->fault);
}

/* After a submission, the exchange's `kept` has this. */
typedef struct {
    int64_t id;
    int64_t tests_id; /* It is 0 unless the request has a suite. */
} submitted_t;

static const submitted_t *submitted(const exchange_t *self)
{
    return (const submitted_t *)self->kept.data;
}

/* Ends the answer, of which `out` has an open object. */
static int end_answer(exchange_t *self, bool has_ended)
{
    if (submitted(self) && submitted(self)->tests_id)
        buffer_format(&self->out, ",\"tests_id\":%" PRId64, submitted(self)->tests_id);
    buffer_format(&self->out, "}\n");
    return exchange_answer(self, has_ended ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED);
}

static int ask_for_run(exchange_t *self, step_t *next)
{
    packer_t out = {0};
    pack_map(&out, NULL);
    pack_array(&out, "ids");
    pack_int(&out, NULL, submitted(self) ? submitted(self)->id : wire_int(self->arguments, "id"));
    pack_end(&out);
    /* Whoever has just submitted a run is told at once that it needs a person. */
    pack_bool(&out, "until_person", submitted(self));
    return exchange_await(self, OP_run_get, &out, next);
}

static int give_run(exchange_t *self)
{
    CLEANUP(run_free) run_t run = {wire_item(exchange_reply(self), "runs", 0)};
    /* A wait gives only a finished run. This one is unfinished, so it is fetched without a wait. */
    if (!run.fields && self->wait_until_ms) {
        self->wait_until_ms = 0;
        return ask_for_run(self, give_run);
    }
    if (run_complete(&run, self->client, &self->fault) < 0)
        return fault_code(&self->fault);
    run_add_json(&run, &self->out);
    return end_answer(self, run.outcome);
}

int run_result(exchange_t *self)
{
    return ask_for_run(self, give_run);
}

/* This step also ends a wait that a fault or the gateway's stop cuts short. The run is stored by
 * then, so an error would only make the client submit it again. */
static int give_ids(exchange_t *self)
{
    self->fault.code = 0;
    self->on_fault = NULL;
    buffer_format(&self->out, "{\"id\":%" PRId64, submitted(self)->id);
    return end_answer(self, false);
}

static int follow_submission(exchange_t *self)
{
    wire_t *reply = exchange_reply(self);
    submitted_t ids = {wire_as_int(wire_item(reply, "ids", 0))};
    if (wire_get(self->arguments, "tests"))
        ids.tests_id = wire_as_int(wire_item(reply, "ids", wire_count(reply, "ids") - 1));
    buffer_append(&self->kept, &ids, sizeof(ids));
    if (!self->wait_until_ms)
        return give_ids(self);
    self->on_fault = self->on_stop = give_ids;
    return ask_for_run(self, give_run);
}

static void copy(packer_t *out, wire_t *from, const char *key)
{
    pack_value(out, key, wire_get(from, key));
}

/* Sends a submission, of which `out` has the programs and the runs. */
static int submit(exchange_t *self, packer_t *out)
{
    copy(out, self->arguments, "timeout_ms");
    copy(out, self->arguments, "labels");
    pack_bool(out, "check_sizes", true);
    return exchange_ask(self, OP_run_submit, out, follow_submission);
}

int sandbox_submit(exchange_t *self)
{
    wire_t *given = self->arguments;
    CLEANUP(environment_free) environment_t environment = {0};
    if (read_environment(self, &environment) < 0)
        return fault_code(&self->fault);
    bool tests = wire_get(given, "tests"), runs = !tests || wire_get(given, "inputs");
    packer_t out = {0};
    pack_map(&out, NULL);
    pack_array(&out, "programs");
    for (int place = 0; place < runs + tests; place++) {
        pack_map(&out, NULL);
        copy(&out, given, "name");
        copy(&out, given, "source");
        copy(&out, given, "files");
        pack_string(&out, "env", json_string_value(environment.name));
        pack_binary(&out, "env_files", buffer_bytes(&environment.files));
        if (place == runs)
            copy(&out, given, "tests");
        pack_end(&out);
    }
    pack_end(&out);
    pack_array(&out, "runs");
    for (int place = 0; place < runs + tests; place++) {
        pack_map(&out, NULL);
        pack_int(&out, "program", place);
        if (place < runs)
            copy(&out, given, "inputs");
        pack_end(&out);
    }
    pack_end(&out);
    return submit(self, &out);
}

int verified_submit(exchange_t *self)
{
    packer_t out = {0};
    pack_map(&out, NULL);
    pack_array(&out, "programs");
    pack_map(&out, NULL);
    copy(&out, self->arguments, "name");
    pack_end(&out);
    pack_end(&out);
    pack_array(&out, "runs");
    pack_map(&out, NULL);
    copy(&out, self->arguments, "inputs");
    pack_end(&out);
    pack_end(&out);
    pack_bool(&out, "verified", true);
    return submit(self, &out);
}

static int read_if_wanted(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    exchange_t *self = context;
    if (!bytes_is(wire_bytes(self->arguments, "path"), path))
        return 0;
    return payload_read(client_chunks(self->client), payload, &self->out, fault);
}

/* Answers with the file that the request names, of the manifest whose payload is `files`. */
static int give_from(exchange_t *self, bytes_t files, const char *if_missing)
{
    if (payload_read(client_chunks(self->client), files, &self->kept, &self->fault) < 0 ||
        tree_each(buffer_bytes(&self->kept), read_if_wanted, self, &self->fault) < 0)
        return fault_code(&self->fault);
    if (!self->out.data)
        return fault_set(&self->fault, -ENOENT, "%s", if_missing);
    return exchange_answer(self, MHD_HTTP_OK);
}

static int give_file(exchange_t *self)
{
    wire_t *run = wire_item(exchange_reply(self), "runs", 0);
    if (!wire_get(run, "outcome"))
        return fault_set(&self->fault, -EEXIST, "the run has not ended; wait for its result first");
    return give_from(self, wire_bytes(run, "files"),
                     "the run has left no such file; its result's `files` lists them");
}

int run_file(exchange_t *self)
{
    return ask_for_run(self, give_file);
}

static int give_artifact(exchange_t *self)
{
    return give_from(self, wire_bytes(exchange_reply(self), "files"),
                     "the CI run has no such artifact; its `artifacts` lists them");
}

int ci_artifact(exchange_t *self)
{
    packer_t out = {0};
    pack_map(&out, NULL);
    copy(&out, self->arguments, "id");
    return exchange_ask(self, OP_ci_artifacts, &out, give_artifact);
}
