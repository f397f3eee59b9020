/* reflex-broker: admits jobs, leases them to workers and records their results. */
#include "base/log.h"
#include "base/process.h"
#include "broker/broker.h"
#include "rules/bot/thresholds.h"
#include "store/migrate.h"

static const char about[] =
    "reflex-broker admits jobs, leases them to workers and records their results.\n"
    "It has no options. Settings: REFLEX_DATABASE_URL, REFLEX_CLIENT_ENDPOINT,\n"
    "REFLEX_WORKER_ENDPOINT and the limits; docs/settings.md describes them.\n";

static int prepare_database(const settings_t *settings, int signals, fault_t *fault)
{
    CLEANUP(db_destroy) db_t *db = NULL;
    int r = db_new(settings, &db, fault);
    return r < 0 ? r : migrate_when_reachable(db, signals, fault);
}

int main(int argc, char **argv)
{
    settings_t settings;
    process_start_daemon(argc, argv, about, &settings);
    int signals = process_signals_open(0);

    fault_t fault;
    CLEANUP(broker_destroy) broker_t *broker = NULL;
    if (thresholds_check_settings(&settings, &fault) < 0 ||
        prepare_database(&settings, signals, &fault) < 0 ||
        broker_new(&settings, &broker, &fault) < 0)
        return process_end_daemon(&fault);
    log_info("ready", "listening on %s and %s", settings.client_endpoint, settings.worker_endpoint);
    broker_run(broker, signals);
    return process_end_daemon(NULL);
}
