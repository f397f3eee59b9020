#include "base/settings.h"

#include <stddef.h>

#include "base/json_scan.h"
#include "base/payload.h"

typedef struct {
    const char *name;
    size_t offset;
    int64_t initial, min, max; /* a `max` of 0 means text */
    bool secret;
    bool is_flag;
} setting_t;

#define AT(field) offsetof(settings_t, field)
#define VALUE_MB_MAX (PAYLOAD_VALUE_MAX / MIB)

static const setting_t table[] = {
    {"SANDBOX_REPO_PATH", AT(repo_path)},
    {"SANDBOX_DATA_DIR", AT(data_dir)},
    {"REFLEX_BROKER", AT(broker)},
    {"REFLEX_TOKEN", AT(token), .secret = true},
    {"REFLEX_DATABASE_URL", AT(database_url), .secret = true},
    {"REFLEX_POSTGRES_BIN", AT(postgres_bin)},
    {"REFLEX_CLIENT_ENDPOINT", AT(client_endpoint)},
    {"REFLEX_WORKER_ENDPOINT", AT(worker_endpoint)},
    {"REFLEX_WORKER_USER", AT(worker_user)},
    {"REFLEX_CGROUP", AT(cgroup)},
    {"REFLEX_PRODUCTION_DIR", AT(production_dir)},
    {"REFLEX_RUNTIME_DIR", AT(runtime_dir)},
    {"REFLEX_WHEELS", AT(wheels)},
    {"REFLEX_BINARIES", AT(binaries)},
    {"REFLEX_WEBHOOK_URL", AT(webhook_url), .secret = true},
    {"REFLEX_WEBHOOK_SECRET", AT(webhook_secret), .secret = true},
    {"REFLEX_SMTP_URL", AT(smtp_url), .secret = true},
    {"REFLEX_MAIL_FROM", AT(mail_from)},
    {"REFLEX_MAIL_TO", AT(mail_to)},
    {"ALLOW_EXTERNAL", AT(allow_external), .is_flag = true},
    {"THREAT_INTENSITY", AT(threat_intensity), 30, 0, THREAT_INTENSITY_MAX},
    {"SECURITY_LEVEL", AT(security_level), 3, 1, SECURITY_LEVEL_MAX},
    {"REFLEX_SLOTS", AT(slots), 0, 1, SLOTS_MAX},
    {"REFLEX_LEASE_MS", AT(lease_ms), 5000, 200, 600000},
    {"REFLEX_ATTEMPTS", AT(attempts), 3, 1, 100},
    {"REFLEX_PATIENCE_S", AT(patience_s), 60, 1, 86400},
    {"REFLEX_TIMEOUT_S", AT(timeout_s), 30, 1, 86400},
    {"REFLEX_TIMEOUT_MAX_S", AT(timeout_max_s), 3600, 1, 86400},
    {"REFLEX_MEMORY_MB", AT(memory_mb), 256, 16, 1048576},
    {"REFLEX_MEMORY_MAX_MB", AT(memory_max_mb), 4096, 16, 1048576},
    {"REFLEX_PROCESSES_MAX", AT(processes_max), 64, 1, 4096},
    {"REFLEX_FILES_MB", AT(files_mb), 64, 1, 4096},
    {"REFLEX_SOURCE_MB", AT(source_mb), 1, 1, 16},
    {"REFLEX_INPUTS_MB", AT(inputs_mb), 8, 1, VALUE_MB_MAX},
    {"REFLEX_OUTPUT_MB", AT(output_mb), 8, 1, VALUE_MB_MAX},
    {"REFLEX_JSON_DEPTH", AT(json_depth), 200, 8, JSON_DEPTH_CEILING},
    {"REFLEX_LOG_MB", AT(log_mb), 1, 1, 64},
    {"REFLEX_MAIN_MEMORY_MB", AT(main_memory_mb), 4096, 1, 1048576},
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

static int parse_flag(const char *name, const char *text, bool *ret_flag, fault_t *fault)
{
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
    if (setting->is_flag)
        return text ? parse_flag(setting->name, text, field, fault) : 0;
    if (setting->max == 0)
        *(const char **)field = text;
    else if (!text)
        *(int64_t *)field = setting->initial;
    else
        return settings_parse_number(setting->name, text, setting->min, setting->max, field, fault);
    return 0;
}

int settings_load(settings_t *ret_settings, fault_t *fault)
{
    settings_t settings = {0};
    for (const setting_t *setting = table; setting < table + ARRAY_LEN(table); setting++)
        if (load(setting, (char *)&settings + setting->offset, fault) < 0)
            return fault_code(fault);
    settings.timeout_s = MIN(settings.timeout_s, settings.timeout_max_s);
    settings.memory_mb = MIN(settings.memory_mb, settings.memory_max_mb);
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
