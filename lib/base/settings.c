#include "base/settings.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

#include "base/json_scan.h"
#include "base/payload.h"
#include "base/text.h"

typedef struct {
    const char *name;
    size_t offset;
    int64_t initial, min, max; /* A `max` of 0 means that the setting is text. */
    bool secret;
    bool is_flag;
    const real_range_t *range; /* This is set for a number that need not be whole. */
    double initial_real;
} setting_t;

#define AT(field) offsetof(settings_t, field)
#define VALUE_MB_MAX (PAYLOAD_VALUE_MAX / MIB)

static const real_range_t fraction = {0, 1, "a number from 0 to 1"};
static const real_range_t rate = {DBL_MIN, 1, "a number above 0, and at most 1"};
static const real_range_t positive = {DBL_MIN, REAL_MAX, "a number above 0"};
static const real_range_t days = {0.01, 36500, "a number of days from 0.01 to 36500"};
const real_range_t settings_any_real = {-REAL_MAX, REAL_MAX,
                                        "a number such as -0.1, within ±1e100"};

static const setting_t table[] = {
    {"SANDBOX_REPO_PATH", AT(repo_path)},
    {"SANDBOX_DATA_DIR", AT(data_dir)},
    {"REFLEX_BROKER", AT(broker)},
    {"REFLEX_TOKEN", AT(token), .secret = true},
    {"REFLEX_DATABASE_URL", AT(database_url), .secret = true},
    {"REFLEX_POSTGRES_BIN", AT(postgres_bin)},
    {"REFLEX_CLIENT_ENDPOINT", AT(client_endpoint)},
    {"REFLEX_WORKER_ENDPOINT", AT(worker_endpoint)},
    {"REFLEX_LISTEN", AT(listen)},
    {"REFLEX_ADVERTISE", AT(advertise)},
    {"REFLEX_WORKER_KEY", AT(worker_key), .secret = true},
    {"REFLEX_SECRETS_KEY", AT(secrets_key), .secret = true},
    {"REFLEX_LABELS", AT(labels)},
    {"REFLEX_DISK_PATH", AT(disk_path)},
    {"REFLEX_WORKER_USER", AT(worker_user)},
    {"REFLEX_CGROUP", AT(cgroup)},
    {"REFLEX_PRODUCTION_DIR", AT(production_dir)},
    {"REFLEX_RUNTIME_DIR", AT(runtime_dir)},
    {"REFLEX_WORK_DIR", AT(work_dir)},
    {"REFLEX_MIRROR_DIR", AT(mirror_dir)},
    {"REFLEX_WHEELS", AT(wheels)},
    {"REFLEX_SETUP_HOSTS", AT(setup_hosts)},
    {"REFLEX_BINARIES", AT(binaries)},
    {"REFLEX_TOOLCHAINS", AT(toolchains)},
    {"REFLEX_WEBHOOK_URL", AT(webhook_url), .secret = true},
    {"REFLEX_WEBHOOK_SECRET", AT(webhook_secret), .secret = true},
    {"REFLEX_SMTP_URL", AT(smtp_url), .secret = true},
    {"REFLEX_SMTP_CA", AT(smtp_ca)},
    {"REFLEX_MAIL_FROM", AT(mail_from)},
    {"REFLEX_MAIL_TO", AT(mail_to)},
    {"REFLEX_NOTIFY_EVENTS", AT(notify_events)},
    {"REFLEX_HTTP", AT(http)},
    {"REFLEX_URL", AT(url)},
    {"REFLEX_TLS_CERT", AT(tls_cert)},
    {"REFLEX_TLS_KEY", AT(tls_key)},
    {"REFLEX_TLS_PROXY", AT(tls_proxy), .is_flag = true},
    {"REFLEX_MCP_WAIT_MS", AT(mcp_wait_ms), 25000, 1, 3600000},
    {"REFLEX_BODY_MB", AT(body_mb), 24, 1, 2 * VALUE_MB_MAX},
    {"REFLEX_BOX_HTTP", AT(box_http)},
    {"REFLEX_BOX_URL", AT(box_url)},
    {"REFLEX_RESIDENTS", AT(residents), 256, 0, RESIDENTS_MAX},
    {"REFLEX_TOKEN_RESIDENTS", AT(token_residents), -1, 0, INT32_MAX},
    {"REFLEX_RESIDENT_PROCESSES_MAX", AT(resident_processes_max), 256, 4, 65536},
    {"REFLEX_SAMPLE_MS", AT(sample_ms), 15000, 20, 3600000},
    {"REFLEX_LLM_URL", AT(llm_url), .secret = true},
    {"REFLEX_LLM_KEY", AT(llm_key), .secret = true},
    {"REFLEX_LLM_MODEL", AT(llm_model)},
    {"REFLEX_LLM_TIMEOUT_S", AT(llm_timeout_s), 60, 1, 3600},
    {"REFLEX_LLM_TOKENS", AT(llm_tokens), 16000, 0, INT32_MAX},
    {"REFLEX_LLM_ANSWER_TOKENS", AT(llm_answer_tokens), 4096, 1, INT32_MAX},
    {"REFLEX_ALLOW_HTTP", AT(allow_http), .is_flag = true},
    {"ALLOW_EXTERNAL", AT(allow_external), .is_flag = true},
    {"REFLEX_PRIVATE_NETWORKS", AT(private_networks)},
    {"REFLEX_PRIVATE_HOSTS", AT(private_hosts)},
    {"REFLEX_PROBATION_RUNS", AT(probation_runs), 100, 0, 10000},
    {"THREAT_INTENSITY", AT(threat_intensity), 30, 0, THREAT_INTENSITY_MAX},
    {"SECURITY_LEVEL", AT(security_level), 3, 1, SECURITY_LEVEL_MAX},
    {"REFLEX_SLOTS", AT(slots), 0, 1, SLOTS_MAX},
    {"REFLEX_LEASE_MS", AT(lease_ms), 5000, 200, 600000},
    {"REFLEX_ATTEMPTS", AT(attempts), 3, 1, 100},
    {"REFLEX_PATIENCE_S", AT(patience_s), 60, 1, 86400},
    {"REFLEX_QUEUED_MAX", AT(queued_max), 2000000, 1, INT64_MAX},
    {"REFLEX_LANDING_QUEUE_MAX", AT(landing_queue_max), 1000, 1, 100000},
    {"REFLEX_REQUESTS_PER_S", AT(requests_per_s), 2000, 2, 1000000},
    {"REFLEX_DISK_RESERVE_MB", AT(disk_reserve_mb), 128, 0, 1048576},
    {"REFLEX_KEEP_LOGS_DAYS", AT(keep_logs_days), .range = &days, NAN},
    {"REFLEX_KEEP_RUNS_DAYS", AT(keep_runs_days), .range = &days, NAN},
    {"REFLEX_TIMEOUT_S", AT(timeout_s), 30, 1, 86400},
    {"REFLEX_TIMEOUT_MAX_S", AT(timeout_max_s), 3600, 1, 86400},
    {"REFLEX_MEMORY_MB", AT(memory_mb), 256, MEMORY_MB_MIN, 1048576},
    {"REFLEX_MEMORY_MAX_MB", AT(memory_max_mb), 4096, MEMORY_MB_MIN, 1048576},
    {"REFLEX_PROCESSES_MAX", AT(processes_max), 64, 1, PROCESSES_MAX},
    {"REFLEX_FILES_MB", AT(files_mb), 64, 1, 4096},
    {"REFLEX_SOURCE_MB", AT(source_mb), 1, 1, 16},
    {"REFLEX_INPUTS_MB", AT(inputs_mb), 8, 1, VALUE_MB_MAX},
    {"REFLEX_OUTPUT_MB", AT(output_mb), 8, 1, VALUE_MB_MAX},
    {"REFLEX_JSON_DEPTH", AT(json_depth), 200, 8, JSON_DEPTH_CEILING},
    {"REFLEX_LOG_MB", AT(log_mb), 1, 1, 64},
    {"REFLEX_MAIN_MEMORY_MB", AT(main_memory_mb), 4096, 1, 1048576},
    {"REFLEX_REPO_MB", AT(repo_mb), 512, 1, 16384},
    {"REFLEX_ARTIFACTS_MB", AT(artifacts_mb), 256, 1, 16384},
    {"REFLEX_PATCH_MB", AT(patch_mb), 16, 1, VALUE_MB_MAX},
    {"REFLEX_SUITE_TIMEOUT_S", AT(suite_timeout_s), 900, 1, 86400},
    {"REFLEX_SUITE_MEMORY_MB", AT(suite_memory_mb), 2048, MEMORY_MB_MIN, 1048576},
    {"REFLEX_SUITE_PROCESSES_MAX", AT(suite_processes_max), 1024, SUITE_PROCESSES_MIN,
     PROCESSES_MAX},
    {"REFLEX_CACHE_MB", AT(cache_mb), 256, 0, 1048576},
    {"REFLEX_LAYERS_MB", AT(layers_mb), 20480, 1, INT32_MAX},
    {"REFLEX_JOB_DISK_MB", AT(job_disk_mb), 10240, 1, INT32_MAX},
    {"REFLEX_SETUP_TIMEOUT_S", AT(setup_timeout_s), 1800, 1, 86400},
    {"REFLEX_LANDING_WINDOW", AT(landing_window), 20, 1, 1000},
    {"REFLEX_LANDING_FETCH_MS", AT(landing_fetch_ms), 5000, 100, 3600000},
    {"REFLEX_GIT_TIMEOUT_S", AT(git_timeout_s), 600, 1, 86400},
    {"SELF_CODING_TEST_COMMAND", AT(test_command)},
    {"REFLEX_SCRUTINY", AT(scrutiny)},
    {"REFLEX_COVERAGE_MIN", AT(coverage_min)},
    {"REFLEX_SLOWDOWN_MAX", AT(slowdown_max)},
    {"REFLEX_MUTATION_MIN", AT(mutation_min)},
    {"REFLEX_EVIDENCE_BUDGET_S", AT(evidence_budget_s)},
    {"ENABLE_META_PLANNER", AT(meta_planner), .is_flag = true},
    {"ENABLE_SNAPSHOT_TRACKER", AT(snapshots), true, .is_flag = true},
    {"ROI_DROP_THRESHOLD", AT(roi_regression), .range = &settings_any_real, NAN},
    {"ENTROPY_REGRESSION_THRESHOLD", AT(entropy_regression), .range = &settings_any_real, NAN},
    {"POLICY_ALPHA", AT(policy_alpha), .range = &rate, 0.5},
    {"POLICY_GAMMA", AT(policy_gamma), .range = &fraction, 0.9},
    {"POLICY_EPSILON", AT(policy_epsilon), .range = &fraction, 0.1},
    {"POLICY_TEMPERATURE", AT(policy_temperature), .range = &positive, 1},
    {"POLICY_EXPLORATION", AT(policy_exploration)},
};

int settings_parse_number(const char *name, const char *text, int64_t min, int64_t max,
                          int64_t *ret_number, fault_t *fault)
{
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno == 0 && end != text && !end[strspn(end, " \t\r\n")] && number >= min &&
        number <= max) {
        *ret_number = number;
        return 0;
    }
    if (max == INT64_MAX)
        return fault_set(fault, -EINVAL, "%s must be a whole number from %" PRId64 " up, not '%s'",
                         name, min, text);
    return fault_set(fault, -EINVAL,
                     "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name,
                     min, max, text);
}

int settings_parse_real(const char *name, const char *text, const real_range_t *range,
                        double *ret_number, fault_t *fault)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || end[strspn(end, " \t\r\n")] ||
        !(number >= range->min && number <= range->max))
        return fault_set(fault, -EINVAL, "%s must be %s, not '%s'", name, range->words, text);
    *ret_number = number;
    return 0;
}

int settings_parse_flag(const char *name, const char *text, bool *ret_flag, fault_t *fault)
{
    /* The words for true are at the odd indexes. */
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *ret_flag = i % 2;
            return 0;
        }
    }
    return fault_set(fault, -EINVAL, "%s must be True or False, not '%s'", name, text);
}

static int load(const setting_t *setting, void *field, fault_t *fault)
{
    const char *text = getenv(setting->name);
    if (text && !*text)
        text = NULL;
    if (setting->is_flag) {
        *(bool *)field = setting->initial;
        return text ? settings_parse_flag(setting->name, text, field, fault) : 0;
    }
    if (setting->range) {
        *(double *)field = setting->initial_real;
        return text ? settings_parse_real(setting->name, text, setting->range, field, fault) : 0;
    }
    if (setting->max == 0)
        *(const char **)field = text;
    else if (!text)
        *(int64_t *)field = setting->initial;
    else
        return settings_parse_number(setting->name, text, setting->min, setting->max, field, fault);
    return 0;
}

static int choose_exploration(settings_t *self, fault_t *fault)
{
    const char *given = self->policy_exploration ? self->policy_exploration : EPSILON_GREEDY;
    self->policy_exploration = strcasecmp(given, SOFTMAX) == 0 ? SOFTMAX : EPSILON_GREEDY;
    if (strcasecmp(given, self->policy_exploration) == 0)
        return 0;
    return fault_set(fault, -EINVAL,
                     "POLICY_EXPLORATION must be " EPSILON_GREEDY " or " SOFTMAX ", not '%s'",
                     given);
}

#define FREQUENT_EVENTS "patch_decided ci_finished landed landing_failed"

static int check_notify_events(const settings_t *self, fault_t *fault)
{
    bytes_t rest = bytes_of(self->notify_events), event;
    while (bytes_split(&rest, ',', &event))
        if (text_trim(event).size > 0 &&
            !bytes_has_word(bytes_of(FREQUENT_EVENTS), text_trim(event)))
            return fault_set(fault, -EINVAL,
                             "REFLEX_NOTIFY_EVENTS has '%.*s'; with commas between them, name any "
                             "of " FREQUENT_EVENTS ", since all other events are always sent",
                             BYTES_FORMAT(event));
    return 0;
}

bool settings_mute_event(const settings_t *self, const char *event)
{
    bytes_t rest = bytes_of(self->notify_events), named;
    while (bytes_split(&rest, ',', &named))
        if (bytes_is(text_trim(named), event))
            return false;
    return bytes_has_word(bytes_of(FREQUENT_EVENTS), bytes_of(event));
}

int settings_load(settings_t *ret_settings, fault_t *fault)
{
    settings_t settings = {0};
    for (const setting_t *setting = table; setting < table + ARRAY_LEN(table); setting++)
        if (load(setting, (char *)&settings + setting->offset, fault) < 0)
            return fault_code(fault);
    settings.timeout_s = MIN(settings.timeout_s, settings.timeout_max_s);
    settings.memory_mb = MIN(settings.memory_mb, settings.memory_max_mb);
    settings.suite_timeout_s = MIN(settings.suite_timeout_s, settings.timeout_max_s);
    settings.suite_memory_mb = MIN(settings.suite_memory_mb, settings.memory_max_mb);
    if (choose_exploration(&settings, fault) < 0 || check_notify_events(&settings, fault) < 0)
        return fault_code(fault);
    *ret_settings = settings;
    return 0;
}

static const setting_t *find(const char *assignment)
{
    bytes_t name = {assignment, strcspn(assignment, "=")};
    for (size_t i = 0; i < ARRAY_LEN(table); i++)
        if (bytes_is(name, table[i].name))
            return &table[i];
    return NULL;
}

bool settings_is_known(const char *assignment)
{
    return find(assignment);
}

bool settings_is_public(const char *assignment)
{
    const setting_t *setting = find(assignment);
    return setting && !setting->secret;
}
