#include "broker/ops/hidden_task.h"

#include "base/json_bytes.h"
#include "base/tree.h"
#include "broker/reply.h"
#include "rules/patch/task/definition.h"
#include "store/chunk.h"

/* Each attempt tells a bot one bit about the tests, so there is always a limit. */
#define USUAL_ATTEMPTS 20
#define FILES_MAX 4096
#define FILES_BYTES_MAX (64 * MIB)

typedef struct {
    bytes_t name;
    bytes_t diff, files; /* One of these payloads is there. */
    const json_t *must_pass, *keep_passing;
} definition_t;

int hidden_task_read_must_pass(call_t *call, json_t **ret_names)
{
    if (task_read_names(call_words(call, "must_pass"), ret_names, &call->fault) < 0)
        return fault_wrap(&call->fault, "--must-pass");
    db_json_keep(call->db, *ret_names);
    return 0;
}

static int no_such_task(call_t *call, bytes_t name)
{
    return fault_set(&call->fault, -ENOENT, "there is no task '%.*s'; %s", BYTES_FORMAT(name),
                     call->role == ROLE_BOT ? "ask an operator for its name"
                                            : "`reflex task list` shows the tasks");
}

int hidden_task_admit(call_t *call, row_t bot, const json_t *thresholds, int64_t *ret_id)
{
    bytes_t asked = wire_bytes(call->arguments, "task");
    bytes_t given = bytes_of_json(json_object_get(thresholds, "task"));
    if (given.data && asked.data && !bytes_equal(given, asked))
        return fault_set(&call->fault, -EPERM,
                         "this bot's threshold `task` is '%.*s', and --task cannot replace that",
                         BYTES_FORMAT(given));
    bytes_t name = given.data ? given : asked;
    row_t task = name.data
                     ? db_query(call->db, hidden_task_find, value_text(name), row_value(bot, "id"))
                     : (row_t){0};
    if (given.data && !row_exists(task))
        return fault_set(&call->fault, -ENOENT,
                         "this bot's threshold `task` is '%.*s', but there is no such task; an "
                         "operator can add it, or change the threshold",
                         BYTES_FORMAT(name));
    if (name.data && !row_exists(task))
        return no_such_task(call, name);
    if (name.data && row_number(task, "used") >= row_number(task, "attempts"))
        return fault_set(&call->fault, -EPERM,
                         "this bot has no attempts left at the task '%.*s', whose limit is %" PRId64
                         "; an operator can add the task again with more --attempts",
                         BYTES_FORMAT(name), row_number(task, "attempts"));
    *ret_id = row_number(task, "id");
    return 0;
}

static value_t names_of(db_t *db, const json_t *names)
{
    array_t *array = db_array(db, TYPE_TEXT);
    for (size_t i = 0; i < json_array_size(names); i++)
        array_add(array, value_text(bytes_of_json(json_array_get(names, i))));
    return value_array(array);
}

static int64_t attempts_of(const call_t *call)
{
    return wire_get(call->arguments, "attempts") ? wire_int(call->arguments, "attempts")
                                                 : USUAL_ATTEMPTS;
}

static int begin_adding(call_t *call)
{
    if (attempts_of(call) == 0)
        return fault_set(&call->fault, -EINVAL, "attempts must be 1 or more");
    db_send(call->db, hidden_task_lock);
    return 0;
}

/* Returns whether the task has replaced one of its name that had other tests. */
static bool store(const call_t *call, const definition_t *task)
{
    db_t *db = call->db;
    value_t name = value_text(task->name), diff = value_binary(task->diff),
            files = value_binary(task->files), must_pass = names_of(db, task->must_pass),
            keep_passing = names_of(db, task->keep_passing);
    bool replaces =
        row_exists(db_query(db, hidden_task_retire, name, diff, files, must_pass, keep_passing));
    db_send(db, hidden_task_put, name, diff, files, must_pass, keep_passing,
            value_number(attempts_of(call)), value_number(call->token_id));
    call_audit(call, "task_add",
               bytes_of(db_format(db, "%.*s attempts=%" PRId64 "%s", BYTES_FORMAT(task->name),
                                  attempts_of(call), replaces ? ", with new tests" : "")));
    return replaces;
}

typedef struct {
    db_t *db;
    int64_t count, bytes;
} files_check_t;

static int check_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    files_check_t *self = context;
    self->bytes += payload_size(payload);
    if (++self->count > FILES_MAX || self->bytes > FILES_BYTES_MAX)
        return fault_set(fault, -E2BIG,
                         "a task may have at most %d files and %" PRId64
                         " MiB; give only the tests",
                         FILES_MAX, FILES_BYTES_MAX / MIB);
    bytes_t content;
    return chunk_read(self->db, payload, &content, fault) < 0 ? fault_wrap(fault, "%s", path) : 0;
}

static int check_tests(call_t *call, const definition_t *task)
{
    fault_t *fault = &call->fault;
    bytes_t content;
    if (!task->diff.data == !task->files.data)
        return fault_set(fault, -EINVAL, "give the tests either as a `diff` or as `files`");
    if (chunk_read(call->db, task->diff.data ? task->diff : task->files, &content, fault) < 0)
        return fault_code(fault);
    if (task->diff.data)
        return task_check_diff(content, fault) < 0 ? fault_wrap(fault, "the tests' file") : 0;
    files_check_t check = {call->db};
    if (tree_each(content, check_file, &check, fault) < 0)
        return fault_code(fault);
    return check.count > 0 ? 0 : fault_set(fault, -EINVAL, "the tests' folder has no files in it");
}

int op_task_add(call_t *call)
{
    json_t *must_pass = NULL;
    definition_t task = {wire_bytes(call->arguments, "name"), wire_bytes(call->arguments, "diff"),
                         wire_bytes(call->arguments, "files")};
    if (name_check(task.name, "task", &call->fault) < 0 || check_tests(call, &task) < 0 ||
        hidden_task_read_must_pass(call, &must_pass) < 0 || begin_adding(call) < 0)
        return fault_code(&call->fault);
    task.must_pass = must_pass;
    pack_bool(&call->reply, "replaced", store(call, &task));
    reply_columns(&call->reply, db_query(call->db, hidden_task_list, VALUE_NULL, value_number(1),
                                         value_text(task.name)));
    return 0;
}

typedef struct {
    call_t *call;
    int64_t imported, replaced;
} import_t;

/* Each row is stored as it is read, since PostgreSQL ends a transaction that is idle for as long as
 * a large file takes to read. A mistake in a later line rolls the earlier rows back. */
static void import_row(void *context, const swe_bench_row_t *row)
{
    import_t *self = context;
    definition_t task = {
        .name = row->name,
        .diff = chunk_keep(self->call->db, row->diff),
        .must_pass = row->must_pass,
        .keep_passing = row->keep_passing,
    };
    self->imported++;
    self->replaced += store(self->call, &task);
}

int op_task_import(call_t *call)
{
    bytes_t text;
    import_t import = {call};
    if (chunk_read(call->db, wire_bytes(call->arguments, "text"), &text, &call->fault) < 0 ||
        begin_adding(call) < 0 || task_read_swe_bench(text, import_row, &import, &call->fault) < 0)
        return fault_code(&call->fault);
    pack_int(&call->reply, "imported", import.imported);
    pack_int(&call->reply, "replaced", import.replaced);
    return 0;
}

int op_task_list(call_t *call)
{
    call_reply_page(call, db_query(call->db, hidden_task_list, call_text(call, "after"),
                                   call_page_rows(call), VALUE_NULL));
    return 0;
}

int op_task_remove(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    db_send(call->db, hidden_task_lock);
    row_t removed = db_query(call->db, hidden_task_remove, value_text(name));
    if (!row_exists(removed))
        return no_such_task(call, name);
    call_audit(call, "task_remove", name);
    reply_columns(&call->reply, removed);
    return 0;
}

int op_task_result(call_t *call)
{
    int64_t id = wire_int(call->arguments, "id");
    row_t patch = db_query(call->db, hidden_result_show, value_number(id));
    if (!row_bytes(patch, "task").data)
        return fault_set(
            &call->fault, -ENOENT,
            row_exists(patch) ? "patch %" PRId64 " has no task" : "there is no patch %" PRId64, id);
    reply_columns(&call->reply, patch);
    return 0;
}
