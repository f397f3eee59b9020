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

static int give_ids(exchange_t *self)
{
    size_t count = wire_count(exchange_reply(self), "ids");
    buffer_format(&self->out, "{");
    json_add_key(&self->out, "id");
    json_add_wire(&self->out, wire_item(exchange_reply(self), "ids", 0));
    if (wire_get(self->arguments, "tests")) {
        json_add_key(&self->out, "tests_id");
        json_add_wire(&self->out, wire_item(exchange_reply(self), "ids", count - 1));
    }
    buffer_format(&self->out, "}\n");
    return exchange_answer(self, MHD_HTTP_ACCEPTED);
}

static void copy(packer_t *out, wire_t *from, const char *key)
{
    pack_value(out, key, wire_get(from, key));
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
    copy(&out, given, "timeout_ms");
    copy(&out, given, "labels");
    pack_bool(&out, "check_sizes", true);
    return exchange_ask(self, OP_run_submit, &out, give_ids);
}

static int ask_for_run(exchange_t *self, step_t *next)
{
    packer_t out = {0};
    pack_map(&out, NULL);
    pack_array(&out, "ids");
    pack_value(&out, NULL, wire_get(self->arguments, "id"));
    pack_end(&out);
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
    buffer_format(&self->out, "}\n");
    return exchange_answer(self, run.outcome ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED);
}

int run_result(exchange_t *self)
{
    return ask_for_run(self, give_run);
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
