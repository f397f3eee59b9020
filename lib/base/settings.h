/* All the settings of all the programs. Each setting is an environment variable, which
 * process_start() reads once; after that any thread may read the struct. To add a setting, add a
 * field here, a row to the table in settings.c and a line to docs/settings.md. */
#pragma once
#include "base/fault.h"

typedef struct {
    /* A text setting is NULL when its variable is unset or empty. */
    const char *repo_path;
    const char *data_dir;
    const char *broker;
    const char *token;
    const char *database_url;
    const char *postgres_bin;
    const char *client_endpoint;
    const char *worker_endpoint;
    const char *listen;
    const char *advertise;
    const char *worker_key;
    const char *secrets_key;
    const char *labels;
    const char *disk_path;
    const char *worker_user;
    const char *cgroup;
    const char *production_dir;
    const char *runtime_dir;
    const char *work_dir;
    const char *mirror_dir;
    const char *wheels;
    const char *setup_hosts;
    const char *binaries;
    const char *toolchains;
    const char *private_networks;
    const char *private_hosts;
    /* These give thresholds, so rules/bot/thresholds.h checks them. */
    const char *test_command, *scrutiny, *coverage_min, *slowdown_max, *mutation_min;
    const char *evidence_budget_s;
    const char *webhook_url;
    const char *webhook_secret;
    const char *smtp_url, *smtp_ca;
    const char *mail_from;
    const char *mail_to;
    const char *notify_events;
    const char *http, *url, *tls_cert, *tls_key;
    const char *box_http, *box_url;
    const char *llm_url, *llm_key, *llm_model;

    const char *policy_exploration; /* EPSILON_GREEDY or SOFTMAX */

    bool allow_external;
    bool tls_proxy;
    bool allow_http;
    bool meta_planner;
    bool snapshots;

    double roi_regression, entropy_regression; /* NAN when unset */
    double keep_logs_days, keep_runs_days;     /* NAN when unset */
    double policy_alpha, policy_gamma, policy_epsilon, policy_temperature;

    int64_t slots; /* 0 means one for each core */
    int64_t lease_ms;
    int64_t attempts;
    int64_t patience_s;
    int64_t queued_max;
    int64_t landing_queue_max;
    int64_t requests_per_s;
    int64_t disk_reserve_mb;
    int64_t timeout_s;
    int64_t timeout_max_s;
    int64_t memory_mb;
    int64_t memory_max_mb;
    int64_t processes_max;
    int64_t files_mb;
    int64_t source_mb;
    int64_t inputs_mb;
    int64_t output_mb;
    int64_t json_depth;
    int64_t log_mb;
    int64_t main_memory_mb;
    int64_t repo_mb;
    int64_t artifacts_mb;
    int64_t patch_mb;
    int64_t suite_timeout_s;
    int64_t suite_memory_mb;
    int64_t suite_processes_max;
    int64_t cache_mb;
    int64_t layers_mb, job_disk_mb, setup_timeout_s;
    int64_t landing_window, landing_fetch_ms, git_timeout_s;
    int64_t probation_runs;
    int64_t threat_intensity;
    int64_t security_level;
    int64_t body_mb, mcp_wait_ms;
    int64_t token_residents; /* -1 means a share of each worker */
    int64_t residents, resident_processes_max, sample_ms;
    int64_t llm_timeout_s, llm_tokens, llm_answer_tokens;
} settings_t;

int settings_load(settings_t *ret_settings, fault_t *fault);

/* Returns whether this is a frequent kind of notification that REFLEX_NOTIFY_EVENTS leaves out. */
bool settings_mute_event(const settings_t *self, const char *event);

/* Both take an entry of the environment, `NAME=VALUE`. A known entry is one of our settings. A
 * public entry is a setting that holds none of the fleet's credentials, so a worker may be given
 * it. */
bool settings_is_known(const char *assignment);
bool settings_is_public(const char *assignment);

/* Parses a whole number in `min`..`max`, for a setting or a command's option. `name` is used in the
 * error message. */
int settings_parse_number(const char *name, const char *text, int64_t min, int64_t max,
                          int64_t *ret_number, fault_t *fault);

typedef struct {
    double min, max;
    const char *words; /* the range in words, for the error message */
} real_range_t;

/* This bound is far enough below the largest double that sums and differences stay finite. */
#define REAL_MAX 1e100
extern const real_range_t settings_any_real;

int settings_parse_real(const char *name, const char *text, const real_range_t *range,
                        double *ret_number, fault_t *fault);
int settings_parse_flag(const char *name, const char *text, bool *ret_flag, fault_t *fault);

#define EPSILON_GREEDY "epsilon_greedy"
#define SOFTMAX "softmax"

#define MEMORY_MB_MIN 16
#define PROCESSES_MAX 4096
/* A suite needs at least this many processes, because unpacking and patching its tree take a
 * few. */
#define SUITE_PROCESSES_MIN 8
#define SLOTS_MAX 1024
#define THREAT_INTENSITY_MAX 100
#define SECURITY_LEVEL_MAX 5
/* How many times a question to the model is tried. */
#define LLM_ATTEMPTS 3
#define RESIDENTS_MAX 4096
/* A shorter secret would turn up by chance in what tests print, so it could not be masked. */
#define SECRET_BYTES_MIN 8
#define SECRET_BYTES_MAX (32 * KIB)
