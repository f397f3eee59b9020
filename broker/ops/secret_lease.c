#include "broker/ops/secret_lease.h"

#include "broker/ops/features.h"
#include "proto/bounds.h"
#include "rules/project/secret.h"

/* `secret` is a row of secret_of_run.sql if it is a reflex's, and otherwise of secret_of_job.sql.
 * The grant is checked again, since an operator may have taken it back while the job was queued. */
static int add_value(const db_t *db, row_t secret, bool of_reflex, json_t *values, fault_t *fault)
{
    const char *holder = of_reflex ? "reflex" : "project";
    secret_place_t place = {of_reflex ? 0 : row_number(secret, "project_id"),
                            row_bytes(secret, "name"),
                            of_reflex ? row_number(secret, "reflex_id") : 0};
    if (!place.name.data)
        return fault_set(fault, -ENOENT, "one of its secrets was removed while it was queued");
    if (!row_number(secret, "may_use") && of_reflex)
        return fault_set(fault, -EPERM,
                         "its version was quarantined while it was queued, and gets no secret");
    if (!row_number(secret, "may_use"))
        return fault_set(fault, -EPERM, "its token may no longer use the project '%.*s'",
                         ROW_FORMAT(secret, "project"));
    secrets_key_t key;
    CLEANUP(buffer_free) buffer_t value = {0};
    if (secrets_key_parse(db_settings(db)->secrets_key, &key, fault) < 0 ||
        secret_open(&key, place, row_bytes(secret, "sealed"), &value, fault) < 0)
        return fault_wrap(fault, "the secret %.*s of the %s '%.*s' cannot be read",
                          BYTES_FORMAT(place.name), holder, ROW_FORMAT(secret, holder));
    json_object_setn_new(values, place.name.data, place.name.size,
                         json_stringn(value.data, value.size));
    return 0;
}

static int fill(db_t *db, row_t job, fault_t *fault)
{
    json_auto_t *values = json_object();
    bool of_reflex = row_number(job, "verified");
    row_t secrets = of_reflex ? db_query(db, secret_of_run, row_value(job, "job"))
                              : db_query(db, secret_of_job, row_value(job, "job"));
    ROWS_EACH (secret, secrets)
        if (add_value(db, secret, of_reflex, values, fault) < 0)
            return fault_code(fault);
    bytes_t text = db_json_text(db, values);
    if ((int64_t)text.size > JOB_SECRETS_BYTES_MAX)
        return fault_set(fault, -E2BIG, "its secrets take over %d KiB together; name fewer in %s",
                         (int)(JOB_SECRETS_BYTES_MAX / KIB),
                         of_reflex ? "its `secrets`" : "reflex.yaml");
    row_set(job, "secrets", text);
    return 0;
}

void secret_lease_fill(db_t *db, worker_t *worker)
{
    row_t job = worker->granted;
    size_t job_count = worker->granted_count;
    for (size_t place = 0; place < job_count; place++, job.index++) {
        fault_t why;
        /* Another worker may sync with a broker that has the right key, so the job is declined. */
        if (row_bytes(job, "secrets").data && fill(db, job, &why) < 0)
            features_withhold_job(db, worker, place, why.message);
    }
}
