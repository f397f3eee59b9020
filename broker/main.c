/* reflex-broker admits jobs, leases them to workers and records their results. This file prepares
 * the database and starts the loop; broker.h shows how the parts fit together. */
#include <sodium.h>

#include "base/log.h"
#include "base/process.h"
#include "broker/broker.h"
#include "broker/edge/sockets.h"
#include "rules/bot/thresholds.h"
#include "rules/project/secret.h"
#include "store/db.h"
#include "store/schema_guard.h"

#define KEY_RETRY_MS 50

static const char about[] =
    "reflex-broker admits jobs, leases them to workers and records their results.\n"
    "It has no options. Settings: REFLEX_DATABASE_URL, REFLEX_LISTEN, REFLEX_CLIENT_ENDPOINT,\n"
    "REFLEX_WORKER_ENDPOINT and the limits; docs/settings.md describes them.\n";

/* All brokers share one CURVE key pair, which the first broker to start makes. */
static int load_key(db_t *db, curve_key_t *ret_secret_key, fault_t *fault)
{
    curve_key_t public_key, secret_key;
    crypto_box_keypair(public_key.bytes, secret_key.bytes);
    db_query(db, fleet_key_add, value_binary(curve_key_bytes(public_key)),
             value_binary(curve_key_bytes(secret_key)));
    bytes_t stored = row_bytes(db_query(db, fleet_key_get), "secret_key");
    if (stored.size != CURVE_KEY_BYTES)
        return db_finish(db, fault_set(fault, -EIO, "the fleet's key is damaged"), fault);
    memcpy(ret_secret_key->bytes, stored.data, stored.size);
    return db_finish(db, 0, fault);
}

static int load_key_when_reachable(const settings_t *settings, int signals,
                                   curve_key_t *ret_secret_key, fault_t *fault)
{
    CLEANUP(db_destroy) db_t *db = NULL;
    int r = db_new(settings, &db, fault);
    if (r < 0)
        return r;
    while (db_may_pass(r = load_key(db, ret_secret_key, fault)))
        if (process_signals_wait(signals, KEY_RETRY_MS))
            return fault_set(fault, -EINTR, "stopped before the database could be reached");
    return r;
}

static int check_disk_path(const settings_t *settings, fault_t *fault)
{
    if (settings->disk_path && access(settings->disk_path, F_OK) < 0)
        return fault_errno(fault, "cannot use %s (REFLEX_DISK_PATH)", settings->disk_path);
    return 0;
}

int main(int argc, char **argv)
{
    settings_t settings;
    process_start_daemon(argc, argv, about, &settings);
    int signals = process_signals_open(0);
    process_raise_descriptor_limit();

    fault_t fault;
    address_t advertised;
    if (settings.listen && sockets_advertised(&settings, &advertised, &fault) < 0)
        return process_end_daemon(&fault);
    settings.advertise = settings.listen ? advertised.text : NULL;

    curve_key_t secret_key;
    CLEANUP(schema_guard_destroy) schema_guard_t *guard = NULL;
    CLEANUP(broker_destroy) broker_t *broker = NULL;
    if (thresholds_check_settings(&settings, &fault) < 0 ||
        check_disk_path(&settings, &fault) < 0 ||
        (settings.secrets_key &&
         secrets_key_parse(settings.secrets_key, &(secrets_key_t){0}, &fault) < 0) ||
        schema_guard_start(&settings, signals, &guard, &fault) < 0 ||
        load_key_when_reachable(&settings, signals, &secret_key, &fault) < 0 ||
        broker_new(&settings, &secret_key, &broker, &fault) < 0)
        return process_end_daemon(schema_guard_fault(guard, &fault));
    log_info("ready", "listening on %s", settings.listen ? advertised.text : "its Unix sockets");
    process_notify_ready();
    broker_run(broker, signals);
    return process_end_daemon(schema_guard_fault(guard, NULL));
}
