/* reflex-scheduler: does what is due, on a timer. All its state is in the database. */
#include "base/log.h"
#include "base/process.h"
#include "scheduler/expiry.h"
#include "store/migrate.h"

#define TICKS_A_LEASE 10
#define TICK_MS_MAX 500
#define PRUNE_EVERY_MS ((int64_t)3600 * 1000)

static const char about[] =
    "reflex-scheduler takes back the jobs of workers that have gone silent.\n"
    "It has no options. Settings: REFLEX_DATABASE_URL, REFLEX_LEASE_MS.\n";

static int tick(db_t *db, int64_t *prune_at_ms, fault_t *fault)
{
    if (clock_ms() >= *prune_at_ms) {
        *prune_at_ms = clock_ms() + PRUNE_EVERY_MS;
        db_query(db, bookkeeping_prune);
        if (db_finish(db, 0, fault) < 0)
            return fault_code(fault);
    }
    int r = expiry_take_leases(db, fault);
    return r < 0 ? r : expiry_end_spent(db, fault);
}

int main(int argc, char **argv)
{
    settings_t settings;
    process_start_daemon(argc, argv, about, &settings);
    int signals = process_signals_open(0);

    fault_t fault, said = {0};
    CLEANUP(db_destroy) db_t *db = NULL;
    if (db_new(&settings, &db, &fault) < 0 || migrate_when_reachable(db, signals, &fault) < 0)
        return process_end_daemon(&fault);

    log_info("ready", "the scheduler is running");
    int64_t prune_at_ms = 0;
    do {
        if (tick(db, &prune_at_ms, &fault) == 0)
            fault.message[0] = '\0';
        else if (!string_is(fault.message, said.message))
            log_warning("tick_failed", "%s", fault.message);
        said = fault;
    } while (
        !process_signals_wait(signals, (int)MIN(settings.lease_ms / TICKS_A_LEASE, TICK_MS_MAX)));
    return process_end_daemon(NULL);
}
