#include "gateway/api/endpoints.h"

#include <microhttpd.h>

#include "base/text.h"
#include "proto/fields.h"
#include "proto/json/reply.h"
#include "proto/json/write.h"

/* In a route, this parameter matches all the rest of the path, slashes included. */
#define REST "{path}"

/* clang-format off */
#define ROW(...) &(const operation_t){__VA_ARGS__}
/* The answer has these fields too if the request has a `wait`. */
#define AWAITED_RUN {"run", FIELD_SPREAD, 0, OPTIONAL, run_fields}
static const endpoint_t own[] = {
    {ROW("sandbox.submit", ROLE_BOT, NEW_WORK, "POST /reflex/sandbox",
         "Run a reflex in the sandbox; or its tests, or both",
         TAKES(REFLEX_NAME, {"source", FIELD_DOCUMENT, 0, REQUIRED}, SOURCE_FILES,
               INPUTS, TESTS(OPTIONAL), VALUE("env"), ENVIRONMENT_FILES, RUN_TIMEOUT,
               LABELS, WAIT),
         GIVES(AWAITED_RUN, COUNT("id"), MAYBE_COUNT("tests_id"))),
     sandbox_submit},
    {ROW("reflex.run", ROLE_BOT, NEW_WORK, "POST /v1/reflexes/{name}/run",
         "Run the verified version of a reflex",
         TAKES(REFLEX_NAME, INPUTS, RUN_TIMEOUT, LABELS, WAIT),
         GIVES(AWAITED_RUN, COUNT("id"))),
     verified_submit},
    {ROW("run.submit", ROLE_BOT, NEW_WORK, "POST /v1/runs",
         "Submit a batch of runs, each of one of the programs", TAKES(SUBMISSION, WAIT),
         GIVES(SUBMITTED, RUNS(OPTIONAL))),
     batch_submit},
    {ROW("sandbox.result", ROLE_BOT, 0, "GET /reflex/sandbox/{id}/result",
         "A run, with its output and logs", TAKES(ID, WAIT), run_fields),
     run_result},
    {ROW("run.result", ROLE_BOT, 0, "GET /v1/runs/{id}",
         "A run, with its output and logs", TAKES(ID, WAIT), run_fields),
     run_result},
    {ROW("run.events", ROLE_BOT, 0, "GET /v1/runs/{id}/events",
         "A run's logs as they come, as server-sent events",
         TAKES(ID, {"after", FIELD_TEXT, NAME_BYTES_MAX})),
     run_events, MEDIA_EVENTS},
    {ROW("run.file", ROLE_BOT, 0, "GET /v1/runs/{id}/files/" REST,
         "A file that a run left", TAKES(ID, {"path", FIELD_TEXT, 4 * KIB, REQUIRED})),
     run_file, "application/octet-stream"},
    {ROW("ci.artifact", ROLE_BOT, 0, "GET /v1/ci/{id}/artifacts/" REST,
         "An artifact of a CI run", TAKES(ID, {"path", FIELD_TEXT, 4 * KIB, REQUIRED})),
     ci_artifact, "application/octet-stream"},
    {ROW("reflex.diff", ROLE_BOT, 0, "GET /v1/reflexes/{name}/diff",
         "What changed up to a version: from another, or from nothing",
         TAKES(VERSION_FIELDS, {"from", FIELD_TEXT, NAME_BYTES_MAX}), GIVES(TEXT("diff"))),
     reflex_diff},
    {ROW("tree.upload", ROLE_BOT, 0, "POST /v1/trees",
         "Store a repository, sent as a tar stream", NOTHING, GIVES(TEXT("tree"))),
     tree_finish, .take_window = tree_take_window},
    {ROW("box.upload", ROLE_BOT, RELAYED, "POST " AGENTS_PREFIX "sandboxes/{sandbox_id}/upload",
         "Store the `file` of a multipart form in a box, at its `path`",
         TAKES(BOX, PATH(OPTIONAL), {"filename", FIELD_TEXT, PATH_BYTES_MAX}),
         GIVES(TEXT("message"), TEXT("path"), COUNT("size"))),
     upload_finish, .take_window = upload_take_window, .takes_form = true},
    {ROW("box.download", ROLE_BOT, RELAYED, "GET " AGENTS_PREFIX "sandboxes/{sandbox_id}/download",
         "A file of a box", TAKES(BOX, PATH(REQUIRED))),
     download_begin, "application/octet-stream"},
    {ROW(NULL, ROLE_BOT, 0, "POST " MCP_PATH, NULL, NOTHING), mcp_post},
    {ROW(NULL, ROLE_BOT, 0, "GET " MCP_PATH, NULL, NOTHING), mcp_get},
    {ROW("openapi", ROLE_BOT, 0, "GET /v1/openapi.json", "This document", NOTHING),
     openapi_describe, MEDIA_JSON},
    {ROW("metrics", ROLE_BOT, 0, "GET /metrics", "The fleet's figures, for Prometheus", NOTHING),
     metrics_scrape, "text/plain; version=0.0.4; charset=utf-8"},
    {ROW("health", ROLE_NONE, 0, "GET /healthz", "Whether a broker and its database answer",
         NOTHING, GIVES(FLAG("ok"))),
     health_check},
    {ROW(NULL, ROLE_NONE, 0, "GET /", NULL, NOTHING), page_serve},
    {ROW(NULL, ROLE_NONE, 0, "GET /dashboard/" REST, NULL, TAKES({"path", FIELD_TEXT, KIB})),
     page_serve},
};
/* clang-format on */

unsigned endpoint_status(const endpoint_t *self)
{
    if (self->operation->flags & CREATES)
        return MHD_HTTP_CREATED;
    return self->operation->flags & ADDS_JOBS ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK;
}

int endpoints_give_reply(exchange_t *self)
{
    wire_t *reply = exchange_reply(self);
    const field_t *fields = operations[self->broker_request.op].reply;
    const field_t *secret = field_of_type(fields, FIELD_SECRET);
    if (reply_add_json(fields, reply, self->client, &self->out, &self->fault) < 0)
        return fault_code(&self->fault);
    if (secret) {
        CLEANUP(memory_free)
        char *text = credential_format(&self->secret, wire_bytes(reply, "brokers_key"));
        json_add_text(&self->out, secret->name, bytes_of(text));
    }
    buffer_format(&self->out, "}\n");
    return exchange_answer(self, wire_bool(reply, "pending") ? MHD_HTTP_ACCEPTED
                                                             : endpoint_status(&self->endpoint));
}

static int pass_on(exchange_t *self)
{
    /* A run is pinned only if the caller is still waiting when the run has been repeated, so
     * this request waits without a limit. */
    if (self->endpoint.operation == &operations[OP_regression_add])
        self->wait_until_ms = INT64_MAX;
    return exchange_await(self, self->endpoint.operation - operations, &self->packed,
                          endpoints_give_reply);
}

bool endpoints_next(size_t *place, endpoint_t *ret_endpoint)
{
    for (; *place < ARRAY_LEN(own) + OP_COUNT; ++*place) {
        *ret_endpoint = *place < ARRAY_LEN(own)
                            ? own[*place]
                            : (endpoint_t){&operations[*place - ARRAY_LEN(own)], pass_on};
        if (ret_endpoint->operation->route) {
            ++*place;
            return true;
        }
    }
    return false;
}

int endpoints_add_parameter(exchange_t *exchange, bytes_t name, bytes_t value)
{
    CLEANUP(memory_free) char *key = bytes_string(name);
    CLEANUP(memory_free) char *text = bytes_string(value);
    MHD_http_unescape(key);
    if (json_object_get(exchange->parameters, key))
        return fault_set(&exchange->fault, -EINVAL,
                         "%s is given twice; a list is written with commas", key);
    size_t size = MHD_http_unescape(text);
    json_object_set_new_nocheck(exchange->parameters, key, json_stringn_nocheck(text, size));
    return 0;
}

/* Returns -1 if `path` does not match `pattern`, and otherwise the pattern's number of
 * parameters. Their values are added to `exchange`, unless that is NULL. */
static int match(bytes_t pattern, bytes_t path, exchange_t *exchange)
{
    int count = 0;
    for (bytes_t wanted, part = BYTES_NONE; bytes_split(&pattern, '/', &wanted);) {
        if (bytes_is(wanted, REST)) {
            part = path;
            path.size = 0;
        } else if (!bytes_split(&path, '/', &part)) {
            return -1;
        }
        bool is_parameter = wanted.size > 0 && wanted.data[0] == '{';
        if (is_parameter ? part.size == 0 : !bytes_equal(wanted, part))
            return -1;
        count += is_parameter;
        if (is_parameter && exchange)
            endpoints_add_parameter(exchange, bytes_slice(wanted, 1, wanted.size - 2), part);
    }
    return path.size == 0 ? count : -1;
}

static bytes_t path_of(const endpoint_t *endpoint)
{
    return bytes_of(strchr(endpoint->operation->route, '/'));
}

int endpoints_find(const char *method, const char *path, exchange_t *exchange)
{
    /* The route with the fewest parameters wins, so /v1/runs/cancel comes before /v1/runs/{id}. */
    int fewest = INT_MAX;
    suggestion_t suggestion = {.typed = bytes_of(path)};
    endpoint_t each;
    for (size_t place = 0; endpoints_next(&place, &each);) {
        int count = match(path_of(&each), bytes_of(path), NULL);
        bytes_t its_method = {each.operation->route, strcspn(each.operation->route, " ")};
        if (count < 0 || count > fewest)
            continue;
        if (count < fewest) {
            exchange->endpoint = (endpoint_t){0};
            buffer_free(&exchange->allow);
        }
        fewest = count;
        buffer_join(&exchange->allow, ", ", its_method);
        if (bytes_is(its_method, method))
            exchange->endpoint = each;
    }
    if (exchange->endpoint.operation) {
        match(path_of(&exchange->endpoint), bytes_of(path), exchange);
        return 0;
    }
    if (exchange->allow.data)
        return fault_set(&exchange->fault, -EOPNOTSUPP, "this path takes %s", exchange->allow.data);
    for (size_t place = 0; endpoints_next(&place, &each);)
        suggestion_offer(&suggestion, path_of(&each));
    return fault_set(
        &exchange->fault, -ENOENT, "there is no such path; %s%s%s/v1/openapi.json lists them",
        suggestion.best[0] ? "did you mean " : "", suggestion.best, suggestion.best[0] ? "? " : "");
}
