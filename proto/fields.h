/* Shorthands for writing lists of field_t (proto/operations.h). The names are short, so only the
 * files that hold such tables include this. */
#pragma once
#include "base/labels.h"
#include "base/payload.h"
#include "base/settings.h"
#include "proto/bounds.h"
#include "proto/credential.h"
#include "proto/field.h"

/* clang-format off */
#define REQUIRED true
#define OPTIONAL false
#define COUNT_MAX ((int64_t)1 << 40)
#define FIELDS(...) (const field_t[]){__VA_ARGS__, {0}}
#define TAKES FIELDS
#define GIVES FIELDS
#define NOTHING (const field_t[]){{0}}
#define ITEM(type, max) &(const field_t){"", type, max, REQUIRED}
#define RECORD(...) &(const field_t){"", FIELD_RECORD, 0, REQUIRED, FIELDS(__VA_ARGS__)}

/* Arguments. */
#define ID {"id", FIELD_NUMBER, INT64_MAX, REQUIRED}
#define WAIT {"wait_ms", FIELD_WAIT, WAIT_MS_MAX}
#define LIMIT {"limit", FIELD_NUMBER, LIST_ROWS_MAX}
#define AFTER_ID {"after", FIELD_NUMBER, INT64_MAX}, LIMIT
#define AFTER_NAME {"after", FIELD_TEXT, NAME_BYTES_MAX}, LIMIT
#define REFLEX_NAME \
    {"name", FIELD_NAME, 0, REQUIRED, \
     .about = "The reflex's name. Its tests import it by this name, so use letters, digits and _."}
#define VERSION_FIELDS \
    REFLEX_NAME, \
    {"version", FIELD_TEXT, NAME_BYTES_MAX, .about = "A version; by default the newest"}
#define SOURCE \
    {"source", FIELD_DOCUMENT, \
     .about = "The whole Python file. Without it, the newest version under this name is used."}
#define SOURCE_FILES \
    {"files", FIELD_FILES, .about = "The files that the source declares in `files`, by their paths"}
#define TESTS(required) \
    {"tests", FIELD_SUITE, 0, required, \
     .about = "A pytest file, which begins with `from NAME import run`; or a suite's files by " \
              "their paths, the main one being tests/reflex/NAME_tests.py"}
#define INPUTS \
    {"inputs", FIELD_VALUE, \
     .about = "An object of run's keyword arguments, or an array of its positional ones"}
#define RUN_TIMEOUT \
    {"timeout_ms", FIELD_NUMBER, COUNT_MAX, .about = "A time limit, in place of the declared one"}
#define ENVIRONMENT_FILES \
    {"env_files", FIELD_FILES, \
     .about = "Mock data, as texts by their file names: variables.json (an object of environment " \
              "variables and mock secrets), llm.json (replies of llm()) or memory.sql"}
#define ACT_FIELDS VERSION_FIELDS, {"source_hash", FIELD_BINARY, PAYLOAD_HASH_BYTES}
#define REASON {"reason", FIELD_TEXT, REASON_BYTES_MAX}
#define CLASS {"class", FIELD_TEXT, NAME_BYTES_MAX}
#define ANY_NAME {"name", FIELD_TEXT, NAME_BYTES_MAX, REQUIRED}
#define ENVIRONMENT_FIELDS {"env", FIELD_TEXT, NAME_BYTES_MAX}, ENVIRONMENT_FILES
#define BOT {"bot", FIELD_BOT, 0, REQUIRED}
#define WORDS(name, required) \
    {name, FIELD_LIST, WORDS_MAX, required, ITEM(FIELD_TEXT, WORD_BYTES_MAX)}
#define LABELS {"labels", FIELD_LIST, LABELS_MAX, OPTIONAL, ITEM(FIELD_TEXT, NAME_BYTES_MAX)}
#define TREE(required) {"tree", FIELD_PAYLOAD, 0, required}
#define SUITE_LIMITS {"timeout_ms", FIELD_NUMBER, COUNT_MAX}, {"memory_mb", FIELD_NUMBER, COUNT_MAX}
#define SUBMISSION \
    LABELS, \
    {"programs", FIELD_LIST, SUBMIT_RUNS_MAX, REQUIRED, RECORD( \
        VERSION_FIELDS, \
        SOURCE, SOURCE_FILES, \
        TESTS(OPTIONAL), \
        ENVIRONMENT_FIELDS, \
        {"simulate", FIELD_FLAG})}, \
    {"runs", FIELD_LIST, SUBMIT_RUNS_MAX, REQUIRED, RECORD( \
        {"program", FIELD_NUMBER, SUBMIT_RUNS_MAX}, \
        INPUTS)}, \
    RUN_TIMEOUT, {"verified", FIELD_FLAG}, \
    {"key", FIELD_TEXT, KEY_BYTES_MAX}, {"position", FIELD_NUMBER, COUNT_MAX}, \
    {"in_part", FIELD_FLAG}, {"total", FIELD_NUMBER, COUNT_MAX}, {"check_sizes", FIELD_BY_HTTP}
#define SECRET_HASH {"secret_hash", FIELD_OF_SECRET, PAYLOAD_HASH_BYTES, REQUIRED}
#define PROJECT_FIELDS \
    ANY_NAME, {"url", FIELD_TEXT, PATH_BYTES_MAX}, {"branch", FIELD_TEXT, KEY_BYTES_MAX}, \
    {"hosts", FIELD_LIST, PROJECT_ITEMS_MAX, OPTIONAL, ITEM(FIELD_TEXT, KEY_BYTES_MAX)}, \
    {"tokens", FIELD_LIST, PROJECT_ITEMS_MAX, OPTIONAL, ITEM(FIELD_TEXT, NAME_BYTES_MAX)}, \
    {"bots", FIELD_LIST, PROJECT_ITEMS_MAX, OPTIONAL, ITEM(FIELD_BOT, 0)}, REASON
#define OF_REFLEX {"reflex", FIELD_TEXT, NAME_BYTES_MAX}
#define OF_PROJECT(required) \
    {"project", FIELD_TEXT, NAME_BYTES_MAX, required, .about = "The project's name"}
#define ATTEMPTS {"attempts", FIELD_NUMBER, INT32_MAX}
#define BOX {"sandbox_id", FIELD_UUID, 0, REQUIRED, .about = "The box's id"}
#define SERVICE {"service", FIELD_SERVICE, 0, REQUIRED}
#define ANY_RESIDENT {"sandbox_id", FIELD_UUID}, {"service", FIELD_SERVICE}
#define CONTEXT {"context_id", FIELD_TEXT, NAME_BYTES_MAX, REQUIRED}
#define PATH(required) \
    {"path", FIELD_TEXT, PATH_BYTES_MAX, required, \
     .about = "A path in the box; a relative one starts in /home/user"}
#define PIECE {"data", FIELD_BINARY, PIECE_BYTES_MAX}
#define WINDOW {"limit", FIELD_NUMBER, BOX_LIST_MAX}, {"offset", FIELD_NUMBER, INT32_MAX}
#define REPORT_FIELDS \
    {"resident", FIELD_NUMBER, INT64_MAX, REQUIRED}, {"number", FIELD_NUMBER, INT64_MAX, REQUIRED}, \
    {"standing", FIELD_BYTES, STANDING_BYTES_MAX}, {"memory_bytes", FIELD_NUMBER, INT64_MAX}, \
    {"cpu_percent", FIELD_REAL}, {"is_ready", FIELD_FLAG}, \
    {"ended", FIELD_TEXT, ERROR_MESSAGE_BYTES_MAX}, {"parting", FIELD_NUMBER, PARTING_LOST}, \
    {"state_pieces", FIELD_NUMBER, STATE_PIECES_MAX}
#define WORKERS_RESIDENT \
    {"worker", FIELD_NUMBER, INT64_MAX, REQUIRED}, {"resident", FIELD_NUMBER, INT64_MAX, REQUIRED}
#define STATE_PIECE {"number", FIELD_NUMBER, STATE_PIECES_MAX - 1, REQUIRED}
#define LEASE_FIELDS \
    {"job", FIELD_NUMBER, INT64_MAX, REQUIRED}, {"attempt", FIELD_NUMBER, INT32_MAX, REQUIRED}

/* Replies. */
#define FLAG(name) {name, FIELD_FLAG, 0, REQUIRED}
#define COUNT(name) {name, FIELD_NUMBER, 0, REQUIRED}
#define REAL(name) {name, FIELD_REAL, 0, REQUIRED}
#define TEXT(name) {name, FIELD_TEXT, 0, REQUIRED}
#define MAYBE_COUNT(name) {name, FIELD_NUMBER}
#define MAYBE_REAL(name) {name, FIELD_REAL}
#define MAYBE_TEXT(name) {name, FIELD_TEXT}
#define VALUE(name) {name, FIELD_VALUE}
#define SECRET(name) {name, FIELD_SECRET, 0, REQUIRED}
#define MAP(name) {name, FIELD_RECORD, 0, REQUIRED}
#define OBJECT(name, required, ...) {name, FIELD_RECORD, 0, required, FIELDS(__VA_ARGS__)}
#define SPREAD(name, ...) {name, FIELD_SPREAD, 0, OPTIONAL, FIELDS(__VA_ARGS__)}
#define COUNTS(name) {name, FIELD_LIST, 0, REQUIRED, ITEM(FIELD_NUMBER, 0)}
#define MAYBE_TEXTS(name) {name, FIELD_LIST, 0, OPTIONAL, ITEM(FIELD_TEXT, 0)}
#define TEXTS(name) {name, FIELD_LIST, 0, REQUIRED, ITEM(FIELD_TEXT, 0)}
#define ROWS(name, ...) {name, FIELD_LIST, 0, REQUIRED, RECORD(__VA_ARGS__)}
#define PAGE(name, ...) {name, FIELD_PAGE, 0, REQUIRED, RECORD(__VA_ARGS__)}

#define RESULT(...) GIVES(SPREAD("result", __VA_ARGS__))
#define SANDBOX \
    TEXT("sandbox_id"), TEXT("status"), TEXT("template"), TEXT("template_id"), TEXT("started_at"), \
    TEXT("timeout_at"), MAYBE_TEXT("ended_at"), COUNT("cpu_count"), COUNT("memory_mb"), \
    VALUE("metadata")
#define TEMPLATE \
    TEXT("id"), TEXT("name"), TEXT("description"), COUNT("vcpu_count"), COUNT("memory_mb"), \
    COUNT("disk_size_mb"), TEXT("visibility"), TEXT("created_at"), TEXT("updated_at")
#define CONTEXT_REPLY \
    TEXT("context_id"), TEXT("language"), TEXT("cwd"), TEXT("created_at"), TEXT("expires_at")
#define RESIDENT \
    COUNT("number"), TEXT("id"), TEXT("kind"), MAYBE_TEXT("service"), MAYBE_TEXT("template"), \
    MAYBE_TEXT("version"), TEXT("owner"), TEXT("worker"), TEXT("status"), MAYBE_TEXT("detail"), \
    TEXT("started_at"), MAYBE_TEXT("timeout_at"), MAYBE_TEXT("ended_at"), \
    MAYBE_COUNT("memory_bytes"), MAYBE_REAL("cpu_percent"), COUNT("calls"), COUNT("errors"), \
    COUNT("restarts")
#define SERVICE_REPLY \
    TEXT("service"), MAYBE_TEXT("name"), TEXT("status"), TEXT("version"), MAYBE_TEXT("detail"), \
    TEXT("owner"), TEXT("worker"), TEXT("started_at"), COUNT("restarts"), COUNT("calls"), \
    COUNT("errors"), MAYBE_COUNT("memory_bytes"), TEXT("resident"), TEXT("state"), \
    MAYBE_TEXT("state_saved_at"), MAYBE_TEXT("state_lost")
#define SERVICE_CHANGE GIVES(SERVICE_REPLY, VALUE("children"), TEXT("result"))
#define UNPLACED {"unplaced", FIELD_FLAG}
#define SUBMITTED COUNTS("ids"), COUNT("repeated"), UNPLACED
#define RUNS(required) \
    {"runs", FIELD_LIST, 0, required, &(const field_t){"", FIELD_RUN, 0, REQUIRED, run_fields}}
#define BUCKET MAYBE_REAL("up_to_s"), COUNT("jobs"), REAL("total_s")
#define PERCENTILES(name) \
    OBJECT(name, REQUIRED, MAYBE_REAL("p50"), MAYBE_REAL("p95"), MAYBE_REAL("p99"), \
           MAYBE_REAL("max"))
#define WORKER \
    MAYBE_TEXT("name"), MAYBE_TEXT("enrolled_as"), TEXT("state"), MAYBE_COUNT("slots"), \
    COUNT("jobs"), COUNT("services"), TEXTS("labels"), TEXTS("offers"), MAYBE_TEXT("isolation"), \
    MAYBE_TEXT("trouble"), MAYBE_TEXT("seen_at")
#define STANDING \
    TEXT("name"), TEXT("version"), TEXT("state"), MAYBE_TEXT("classification"), COUNT("trust"), \
    COUNT("passes"), COUNT("failures"), MAYBE_TEXT("summary"), MAYBE_TEXT("serving")
#define INTERFACE MAYBE_TEXT("description"), VALUE("input_schema")
#define VERSION \
    STANDING, INTERFACE, MAYBE_TEXT("quarantine_reason"), COUNT("streak"), TEXT("created_at"), \
    MAYBE_TEXT("entry"), {"source_sha256", FIELD_BINARY}, FLAG("network_allowed"), \
    FLAG("model_allowed"), \
    OBJECT("probation", OPTIONAL, TEXT("state"), COUNT("passes"), COUNT("passes_needed"), \
           MAYBE_TEXT("detail")), \
    MAYBE_TEXTS("hosts"), MAYBE_TEXTS("secrets"), MAYBE_TEXTS("missing_secrets"), \
    TEXTS("versions"), MAYBE_TEXTS("files")
#define INSPECTION COUNT("id"), TEXT("state"), TEXTS("files"), TEXTS("imports")
#define PROMOTION \
    COUNT("id"), TEXT("reflex"), MAYBE_TEXT("version"), TEXT("state"), TEXT("requested_by"), \
    TEXT("requested_at")
#define LISTED_RUN \
    COUNT("id"), TEXT("reflex"), MAYBE_TEXT("version"), FLAG("verified"), MAYBE_TEXT("env"), \
    TEXT("state"), MAYBE_TEXT("outcome"), MAYBE_TEXT("error_type"), MAYBE_REAL("wall_ms"), \
    MAYBE_REAL("cpu_ms"), MAYBE_COUNT("memory_peak_bytes"), MAYBE_COUNT("trust_delta"), \
    MAYBE_COUNT("trust_score"), TEXT("submitted_at"), MAYBE_TEXT("finished_at")
#define PIN COUNT("id"), TEXT("reflex"), TEXT("version")
#define PATCH \
    COUNT("id"), TEXT("bot"), MAYBE_TEXT("verdict"), MAYBE_TEXT("strategy"), TEXT("submitted_by"), \
    TEXT("submitted_at")
#define VERDICTS(name) ROWS(name, TEXT("name"), TEXT("verdict"), TEXT("detail"), VALUE("evidence"))
#define FINDINGS \
    ROWS("findings", COUNT("number"), TEXT("check"), TEXT("path"), COUNT("line"), TEXT("message"), \
         TEXT("advice"), MAYBE_TEXT("test"), TEXT("prompt"))
#define CI_RUN \
    COUNT("id"), TEXT("project"), TEXTS("command"), TEXT("state"), MAYBE_COUNT("status"), \
    MAYBE_TEXT("reason"), MAYBE_TEXT("tree"), MAYBE_COUNT("passed"), MAYBE_COUNT("failed"), \
    MAYBE_COUNT("errors"), MAYBE_COUNT("skipped"), TEXT("submitted_by"), TEXT("submitted_at"), \
    MAYBE_TEXT("finished_at"), TEXT("priority"), MAYBE_TEXT("group"), FLAG("untrusted")
#define PROJECT \
    TEXT("name"), MAYBE_TEXT("url"), MAYBE_TEXT("branch"), TEXTS("hosts"), TEXTS("tokens"), \
    TEXTS("bots"), TEXTS("secrets"), TEXT("created_by"), TEXT("created_at")
#define LANDING \
    COUNT("number"), COUNT("id"), TEXT("project"), TEXT("state"), MAYBE_TEXT("commit"), \
    MAYBE_TEXT("reason"), FLAG("is_revert"), TEXT("bot"), MAYBE_TEXT("subject"), \
    MAYBE_COUNT("position"), MAYBE_TEXT("waits_for"), MAYBE_TEXT("held_by"), \
    MAYBE_COUNT("retest"), MAYBE_COUNT("clashed_with"), MAYBE_TEXT("clash_commit"), \
    TEXTS("tests"), TEXTS("paths"), TEXTS("flaky"), TEXT("requested_by"), TEXT("requested_at"), \
    MAYBE_TEXT("finished_at"), MAYBE_TEXT("revert_reason"), FLAG("is_rewound")
#define LISTED_SECRET \
    COUNT("id"), TEXT("name"), MAYBE_TEXT("project"), MAYBE_TEXT("reflex"), TEXT("set_by"), \
    TEXT("set_at"), FLAG("readable")
#define TASK \
    TEXT("name"), TEXT("form"), COUNT("named_tests"), COUNT("attempts"), COUNT("patches"), \
    COUNT("passed"), TEXT("added_by"), TEXT("added_at")
#define DELTA \
    OBJECT("delta", OPTIONAL, MAYBE_REAL("roi"), MAYBE_COUNT("errors"), \
           MAYBE_COUNT("test_failures"), MAYBE_REAL("entropy"))
#define THRESHOLDS \
    TEXT("bot"), COUNT("version"), MAYBE_TEXT("warning"), \
    SPREAD("thresholds", REAL("roi_drop"), REAL("error_increase"), REAL("test_failure_increase"), \
           TEXTS("test_command"), MAP("sources"))
/* clang-format on */
