#include "flows/revision_request.h"

#include "base/text.h"
#include "flows/build.h"
#include "flows/suite.h"
#include "rules/access.h"
#include "rules/model/prompts.h"
#include "rules/trust.h"
#include "store/chunk.h"

static row_t find_run(db_t *db, const revision_request_t *request)
{
    array_t *failures = db_array(db, TYPE_TEXT);
    for (outcome_t outcome = OUTCOME_OK; outcome < OUTCOME_COUNT; outcome++)
        if (trust_delta(outcome) < 0)
            array_add(failures, value_string(outcome_name(outcome)));
    return db_query(db, revision_run, value_id(request->run_id), value_text(request->program.name),
                    request->reader, value_array(failures));
}

/* The run also stands for the version and the environment that the request leaves out. */
static int load_run(db_t *db, const revision_request_t *request, program_t *program,
                    mended_run_t *ret_run, fault_t *fault)
{
    row_t row = find_run(db, request);
    if (!row_exists(row) && request->run_id)
        return fault_set(fault, -ENOENT, "%.*s has no run %" PRId64 " that this token may read",
                         BYTES_FORMAT(program->name), request->run_id);
    if (!row_exists(row))
        return fault_set(fault, -ENOENT,
                         "%.*s has no recent failed run that this token may read; say what to "
                         "change, or give --from-run",
                         BYTES_FORMAT(program->name));
    *ret_run = (mended_run_t){
        .id = row_number(row, "id"),
        .outcome = outcome_parse(row_bytes(row, "outcome")),
        .error_type = row_bytes(row, "error_type"),
        .error_message = row_bytes(row, "error_message"),
        .traceback = row_bytes(row, "traceback"),
        .wall_ms = row_real(row, "wall_ms"),
    };
    if (trust_delta(ret_run->outcome) >= 0)
        return fault_set(fault, -EINVAL,
                         "run %" PRId64 " is %s, so it has no failure to mend; leave it out, and "
                         "say what to change",
                         ret_run->id,
                         ret_run->outcome ? outcome_name(ret_run->outcome) : "unfinished");
    if (payload_size(row_bytes(row, "inputs")) > (int64_t)REVISION_INPUTS_BYTES_MAX)
        return fault_set(fault, -E2BIG,
                         "the inputs of run %" PRId64 " take over %d KiB, which is too much for a "
                         "test; make it fail on smaller ones",
                         ret_run->id, (int)(REVISION_INPUTS_BYTES_MAX / KIB));
    if (!program->source.data && !program->version.data)
        program->version = row_bytes(row, "version");
    if (!program->environment.data) {
        program->environment = row_bytes(row, "environment");
        program->environment_files = row_bytes(row, "environment_files");
    }
    if (chunk_read_file(db, row_bytes(row, "environment_files"), "inputs.json", &ret_run->defaults,
                        fault) < 0)
        return fault_code(fault);
    return chunk_read(db, row_bytes(row, "inputs"), &ret_run->inputs, fault);
}

/* submission_resolve() refuses a stored version that the owner of its name may not read. */
static int resolve(db_t *db, const revision_request_t *request, program_t *program, fault_t *fault)
{
    if (submission_resolve(
            db, &(submission_t){request->token_id, program, 1, .role = request->role}, fault) < 0)
        return fault_code(fault);
    return access_to_name(request->role, program->created_by == request->token_id, program->name,
                          fault);
}

static int load_source(db_t *db, const revision_request_t *request, const program_t *program,
                       revised_t *revised, source_files_t *files, fault_t *fault)
{
    row_t base = db_query(db, revision_base, value_number(program->reflex_id),
                          value_number(program->source_id), request->reader);
    if (!row_exists(base) ||
        payload_size(row_bytes(base, "content")) > (int64_t)REVISION_SOURCE_BYTES_MAX)
        return fault_set(fault, -E2BIG,
                         "%.*s takes over %d KiB, which is too much for the model to write again; "
                         "move part of it into a helper module",
                         BYTES_FORMAT(program->name), (int)(REVISION_SOURCE_BYTES_MAX / KIB));
    if (bytes_is(row_bytes(base, "entry"), "script"))
        return fault_set(fault, -EINVAL,
                         "%.*s is a script, and the model revises only a reflex that defines `run`",
                         BYTES_FORMAT(program->name));
    revised->findings = row_bytes(base, "findings");
    chunk_store_t store = chunk_store(db);
    if (source_files_fetch(files, &store, row_bytes(base, "files"), fault) < 0)
        return fault_code(fault);
    return chunk_read(db, row_bytes(base, "content"), &revised->source, fault);
}

/* A reflex that has no suite can still be revised, and then gets one. */
static int load_tests(db_t *db, int64_t token_id, program_t *program, bytes_t *ret_tests,
                      fault_t *fault)
{
    if (suite_read(db, program->files, program->name, ret_tests, fault) < 0)
        return fault_code(fault);
    if (ret_tests->data || !suite_recall(db, token_id, program))
        return 0;
    return suite_read(db, program->files, program->name, ret_tests, fault);
}

static int start(db_t *db, const revision_request_t *request, const program_t *program,
                 const revised_t *revised, int64_t *ret_id, fault_t *fault)
{
    const mended_run_t *run = revised->run;
    CLEANUP(buffer_free) buffer_t tests = {0};
    revision_join_tests(&tests, revised->tests, BYTES_NONE, revised->run_test);
    /* The version may have been allowed the network, and the run's inputs are real ones. */
    job_spec_t baseline = {KIND_SEALED_TEST,
                           {program->reflex_id, program->source_id,
                            .environment = program->environment,
                            .environment_files = program->environment_files}};
    if (suite_replace(db, program->files, program->name, buffer_bytes(&tests),
                      &baseline.mounts.files, fault) < 0)
        return fault_code(fault);

    bytes_t goal = text_trim(request->goal);
    if (goal.size == 0 && run)
        goal = bytes_of(db_format(db, "Mend the failure of run %" PRId64 ".", run->id));
    CLEANUP(memory_free) char *material = prompt_material(revised);
    flow_t flow = build_add(db, request->token_id, program->reflex_id, goal, request->tries);
    db_send(db, revision_add, value_number(flow.id), value_number(program->source_id),
            value_text(revised->tests), value_id(run ? run->id : 0),
            value_text(run ? revision_error_of(run) : BYTES_NONE), value_text(revised->run_test),
            value_string(material));
    flow_order(&flow, NULL, &(order_t){BUILD_PURPOSE_BASELINE, baseline}, 1);
    /* If admission has refused the job, the flow is due already. */
    db_news(db)->flows++;
    *ret_id = flow.id;
    return 0;
}

int revision_request(db_t *db, const revision_request_t *request, int64_t *ret_id, fault_t *fault)
{
    program_t program = request->program;
    mended_run_t run = {0};
    CLEANUP(source_files_free) source_files_t files = {0};
    CLEANUP(buffer_free) buffer_t run_test = {0};
    revised_t revised = {.files = &files};
    bool mends_run = request->run_id || text_trim(request->goal).size == 0;
    if ((mends_run && load_run(db, request, &program, &run, fault) < 0) ||
        resolve(db, request, &program, fault) < 0 ||
        load_source(db, request, &program, &revised, &files, fault) < 0 ||
        load_tests(db, request->token_id, &program, &revised.tests, fault) < 0)
        return fault_code(fault);
    if (mends_run) {
        revision_write_test(&run_test, program.name, &run);
        revised.run = &run;
        revised.run_test = buffer_bytes(&run_test);
    }
    return start(db, request, &program, &revised, ret_id, fault);
}
