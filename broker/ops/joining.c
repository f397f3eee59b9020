#include "broker/ops/joining.h"

int joining_check_secret(call_t *call)
{
    bytes_t hash = wire_bytes(call->arguments, "secret_hash");
    if (hash.size != sizeof(token_hash_t) ||
        row_exists(db_query(call->db, token_secret_taken, value_binary(hash))))
        return fault_set(&call->fault, -EINVAL, "secret_hash must be the SHA-256 of a new secret");
    return 0;
}

int joining_check_key(call_t *call)
{
    bytes_t key = wire_bytes(call->arguments, "public_key");
    if (key.data && (key.size != CURVE_KEY_BYTES ||
                     row_exists(db_query(call->db, key_taken, value_binary(key)))))
        return fault_set(&call->fault, -EINVAL, "public_key must be the %d bytes of a new key",
                         CURVE_KEY_BYTES);
    return 0;
}

void joining_tell_key(call_t *call)
{
    pack_binary(&call->reply, "brokers_key",
                row_bytes(db_query(call->db, fleet_key_get), "public_key"));
}

row_t joining_brokers(const call_t *call)
{
    return db_query(call->db, broker_addresses, value_number(2 * db_settings(call->db)->lease_ms),
                    value_string(db_settings(call->db)->advertise));
}
