#include "flows/promotion_facts.h"

#include "rules/allowance.h"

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
        .serving = row_bytes(promotion, "serving"),
        .serving_source_id = row_number(promotion, "serving_source_id"),
        .dangerous = row_number(promotion, "dangerous"),
        .auto_generated = class_parse(row_bytes(promotion, "own_class")) == CLASS_AUTO_GENERATED,
        .admin_only = row_number(promotion, "admin_only"),
        .requested_by_bot = role_parse(row_bytes(promotion, "requester_role")) == ROLE_BOT,
        .loosens_class = row_number(promotion, "loosens_class"),
        .uses_model = row_number(promotion, "uses_model"),
        .wants_network = row_number(promotion, "wants_network"),
        .network_allowed = row_number(promotion, "network_allowed"),
    };
    if (!verdicts[STAGE_edge_cases].verdict)
        load_samples(&self, db);
    if (!verdicts[STAGE_regression].verdict)
        load_pins(&self, db);
    return self;
}
