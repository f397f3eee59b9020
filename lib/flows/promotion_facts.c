#include "flows/promotion_facts.h"

#include "base/tree.h"
#include "flows/sealed.h"
#include "rules/allowance.h"
#include "rules/evidence/scrutiny.h"
#include "store/chunk.h"

#define SAMPLES_MAX 5

static void load_samples(promotion_facts_t *self, db_t *db)
{
    row_t samples =
        db_query(db, sample_list, value_number(self->reflex_id), value_number(SAMPLES_MAX));
    self->samples.items = db_alloc(db, rows_count(samples), sizeof(bytes_t));
    ROWS_EACH (sample, samples)
        self->samples.items[self->samples.count++] = row_bytes(sample, "inputs");
}

static void load_pins(promotion_facts_t *self, db_t *db)
{
    row_t pins = db_query(db, pin_replays, value_number(self->reflex_id));
    self->pins.items = db_alloc(db, rows_count(pins), sizeof(pinned_run_t));
    ROWS_EACH (pin, pins)
        self->pins.items[self->pins.count++] = (pinned_run_t){
            .label = bytes_of(db_format(db, "pinned run %" PRId64, row_number(pin, "id"))),
            .inputs = row_bytes(pin, "inputs"),
            .answer = row_bytes(pin, "answer"),
            .timeout_ms = row_number(pin, "timeout_ms"),
            .environment = row_bytes(pin, "environment"),
            .environment_files = row_bytes(pin, "environment_files"),
        };
}

static int note_if_memory(void *found, const char *path, bytes_t payload, fault_t *fault)
{
    (void)payload, (void)fault;
    *(bool *)found |= strcasecmp(path, "memory.sql") == 0 || strcasecmp(path, "memory.sqlite") == 0;
    return 0;
}

static void load_mock_memory(promotion_facts_t *self, db_t *db)
{
    fault_t unused; /* The suite's job is refused if the environment cannot be read. */
    bytes_t manifest;
    if (chunk_read(db, self->environment_files, &manifest, &unused) == 0)
        tree_each(manifest, note_if_memory, &self->has_mock_memory, &unused);
}

promotion_facts_t promotion_facts_load(db_t *db, row_t promotion, const stored_verdict_t *verdicts)
{
    const settings_t *settings = db_settings(db);
    allowance_t declared = {row_number(promotion, "timeout_ms"),
                            row_number(promotion, "memory_mb")};
    allowance_t limits = declared;
    fault_t unused; /* If the limits are past the fleet's, its suite is refused and says so. */
    allowance_decide(settings, (allowance_t){0}, declared, false, &limits, &unused);
    promotion_facts_t self = {
        .name = row_bytes(promotion, "reflex"),
        .reflex_id = row_number(promotion, "reflex_id"),
        .source_id = row_number(promotion, "source_id"),
        .tests = row_bytes(promotion, "tests"),
        .environment = row_bytes(promotion, "environment"),
        .environment_files = row_bytes(promotion, "environment_files"),
        .timeout_ms = limits.timeout_ms,
        .memory_mb = limits.memory_mb,
        .value_bytes_max = MIN(settings->inputs_mb, settings->output_mb) * MIB,
        .threat_intensity = row_number(promotion, "threat_intensity"),
        .security_level = row_number(promotion, "security_level"),
        .seed = row_number(promotion, "seed"),
        .terms = db_json(db, row_bytes(promotion, "settings")),
        .timeout_ms_max = settings->timeout_max_s * 1000,
        .serving = row_bytes(promotion, "serving"),
        .serving_source_id = row_number(promotion, "serving_source_id"),
        .dangerous = row_number(promotion, "dangerous"),
        .auto_generated = class_parse(row_bytes(promotion, "own_class")) == CLASS_AUTO_GENERATED,
        .admin_only = row_number(promotion, "admin_only"),
        .requested_by_bot = role_parse(row_bytes(promotion, "requester_role")) == ROLE_BOT,
        .loosens_class = row_number(promotion, "loosens_class"),
        .uses_memory = row_number(promotion, "uses_memory"),
        .uses_model = row_number(promotion, "uses_model"),
        .wants_network = row_number(promotion, "wants_network"),
        .network_allowed = row_number(promotion, "network_allowed"),
        .names_hosts = row_bytes(promotion, "hosts").data,
        .asked = {row_bytes(promotion, "grants"),
                  class_parse(row_bytes(promotion, "classification"))},
        .served = {row_bytes(promotion, "serving_grants"),
                   class_parse(row_bytes(promotion, "serving_class"))},
    };
    bytes_t skipped;
    for (size_t offset = 0; cell_next_item(row_bytes(promotion, "skips"), &offset, &skipped);)
        for (stage_t stage = 0; stage < STAGE_COUNT; stage++)
            self.skips[stage] |= bytes_is(skipped, promotion_checklist.checks[stage].name);
    bool needs_seeds =
        scrutiny_of(self.terms) > SCRUTINY_TESTS && !verdicts[STAGE_coverage].verdict;
    if (!verdicts[STAGE_edge_cases].verdict || needs_seeds)
        load_samples(&self, db);
    if (!verdicts[STAGE_regression].verdict || needs_seeds)
        load_pins(&self, db);
    if (self.uses_memory && !verdicts[STAGE_memory].verdict)
        load_mock_memory(&self, db);
    return self;
}

/* A suite may have any files, and none of them must pass for one that the fleet has given. */
static int add_suite_file(void *manifest, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    if (!string_is(path, "given") && strncmp(path, GIVEN_FOLDER, strlen(GIVEN_FOLDER)) != 0)
        tree_add(manifest, bytes_of(path), payload);
    return 0;
}

static int add_serving_file(void *manifest, const char *path, bytes_t payload, fault_t *fault)
{
    (void)fault;
    CLEANUP(memory_free) char *given = string_format(GIVEN_FOLDER "old.files/%s", path);
    tree_add(manifest, bytes_of(given), payload);
    return 0;
}

int promotion_facts_load_evidence_files(promotion_facts_t *self, db_t *db, row_t promotion,
                                        fault_t *fault)
{
    bytes_t suite, serving_files;
    CLEANUP(buffer_free) buffer_t manifest = {0};
    if (chunk_read(db, self->tests, &suite, fault) < 0 ||
        tree_each(suite, add_suite_file, &manifest, fault) < 0)
        return fault_code(fault);
    if (self->serving.data) {
        tree_add(&manifest, bytes_of(GIVEN_FOLDER "old.py"),
                 row_bytes(promotion, "serving_content"));
        if (chunk_read(db, row_bytes(promotion, "serving_files"), &serving_files, fault) < 0 ||
            tree_each(serving_files, add_serving_file, &manifest, fault) < 0)
            return fault_code(fault);
    }
    self->evidence_files = arena_keep_buffer(db_arena(db), &manifest);
    return 0;
}

int promotion_facts_load_replay(promotion_facts_t *self, db_t *db, row_t promotion, fault_t *fault)
{
    replay_facts_t *replay = &self->replay;
    int64_t serving_id = row_number(promotion, "serving_id");
    replay->wanted = row_number(promotion, "replay");
    if (replay->wanted == 0 || !self->serving.data)
        return 0;
    if (sealed_load(db, row_number(promotion, "version_id"), &replay->candidate, fault) < 0 ||
        sealed_load(db, serving_id, &replay->serving, fault) < 0)
        return fault_code(fault);
    /* Other mocks would give other answers, so both versions get the same. */
    mounts_t *one = &replay->candidate.mounts, *other = &replay->serving.mounts;
    const mounts_t *mocks = one->environment.data ? one : other;
    one->environment = other->environment = mocks->environment;
    one->environment_files = other->environment_files = mocks->environment_files;

    row_t runs = db_query(db, promotion_replayed_runs, row_value(promotion, "id"),
                          value_number(replay->wanted), value_number(serving_id),
                          value_number(db_settings(db)->timeout_s * 1000));
    replay->runs.items = db_alloc(db, rows_count(runs), sizeof(real_run_t));
    ROWS_EACH (run, runs)
        replay->runs.items[replay->runs.count++] =
            (real_run_t){row_number(run, "id"), row_bytes(run, "inputs"),
                         row_number(run, "timeout_ms"), row_number(run, "has_passed")};
    return 0;
}
