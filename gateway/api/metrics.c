/* The steps of the two endpoints for monitors. /metrics writes a broker's reply to fleet.metrics
 * in Prometheus's text format, and /healthz says whether the fleet can be reached. */
#include <microhttpd.h>

#include "gateway/api/endpoints.h"

#define HEALTH_PATIENCE_MS 2000

/* Each series is one column of a list in the reply to fleet.metrics. The values of its labels
 * are the fleet's own words, so they need no escaping. */
static const struct {
    const char *name, *type, *list, *column, *labels[3], *help;
} series[] = {
    {"reflex_queue_jobs", "gauge", "queue", "jobs", {"state"}, "Unfinished jobs."},
    {"reflex_queue_oldest_age_seconds",
     "gauge",
     "queue",
     "oldest_s",
     {"state"},
     "How long ago the oldest unfinished job was submitted."},
    {"reflex_workers", "gauge", "workers", "workers", {"state"}, "Connected workers."},
    {"reflex_worker_slots", "gauge", "workers", "slots", {"state"}, "Their slots."},
    {"reflex_approvals_waiting",
     "gauge",
     "approvals",
     "requests",
     {"kind"},
     "Requests that wait for a person."},
    {"reflex_landings",
     "gauge",
     "landings",
     "landings",
     {"state"},
     "Landings that have not ended."},
    {"reflex_landing_oldest_age_seconds",
     "gauge",
     "landings",
     "oldest_s",
     {"state"},
     "How long ago the oldest of those was asked for."},
    {"reflex_projects",
     "gauge",
     "projects",
     "projects",
     {"state"},
     "Projects that have a repository, by how its remote answers."},
    {"reflex_jobs_total",
     "counter",
     "outcomes",
     "jobs",
     {"kind", "outcome"},
     "Jobs that have ended."},
};

static void add_heading(buffer_t *out, const char *name, const char *type, const char *help)
{
    buffer_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_histogram(exchange_t *self, const char *name, const char *list, const char *help)
{
    add_heading(&self->out, name, "histogram", help);
    WIRE_EACH (bucket, exchange_reply(self), list) {
        int64_t jobs = wire_int(bucket, "jobs");
        if (wire_get(bucket, "up_to_s"))
            buffer_format(&self->out, "%s_bucket{le=\"%g\"} %" PRId64 "\n", name,
                          wire_real(bucket, "up_to_s"), jobs);
        else
            buffer_format(&self->out,
                          "%s_bucket{le=\"+Inf\"} %" PRId64 "\n%s_sum %.15g\n%s_count %" PRId64
                          "\n",
                          name, jobs, name, wire_real(bucket, "total_s"), name, jobs);
    }
}

static int give_metrics(exchange_t *self)
{
    buffer_t *out = &self->out;
    for (size_t i = 0; i < ARRAY_LEN(series); i++) {
        add_heading(out, series[i].name, series[i].type, series[i].help);
        WIRE_EACH (row, exchange_reply(self), series[i].list) {
            buffer_format(out, "%s", series[i].name);
            for (const char *const *label = series[i].labels; *label; label++)
                buffer_format(out, "%c%s=\"%.*s\"", label == series[i].labels ? '{' : ',', *label,
                              WIRE_FORMAT(row, *label));
            buffer_format(out, "} %.15g\n", wire_real(row, series[i].column));
        }
    }
    add_histogram(self, "reflex_run_duration_seconds", "wall",
                  "How long runs took in their cells.");
    add_histogram(self, "reflex_run_wait_seconds", "wait", "How long runs waited for a worker.");
    return exchange_answer(self, MHD_HTTP_OK);
}

int metrics_scrape(exchange_t *self)
{
    return exchange_ask(self, OP_fleet_metrics, NULL, give_metrics);
}

/* The health check sends an empty token. Only a broker that reaches its database can refuse
 * that, so a refusal means health. The cause of any other failure is not shown, since the caller
 * has no token. */
static int give_health(exchange_t *self)
{
    if (self->fault.code != -EACCES && self->fault.code != -EAGAIN) {
        fault_write(&self->fault, -ENOTCONN, "the gateway cannot reach the fleet");
        exchange_fail(self);
        return 0;
    }
    buffer_format(&self->out, "{\"ok\":true}\n");
    return exchange_answer(self, MHD_HTTP_OK);
}

int health_check(exchange_t *self)
{
    exchange_ask(self, OP_session_show, NULL, give_health);
    self->broker_request.token = "";
    self->broker_request.patience_ms = HEALTH_PATIENCE_MS;
    self->on_fault = give_health;
    return 0;
}
