#include "broker/ops/features.h"

#include "proto/features.h"
#include "store/record.h"

static bool lists(wire_t *sync, const feature_t *feature)
{
    WIRE_EACH (name, sync, "features")
        if (bytes_is(wire_as_bytes(name), feature->name))
            return true;
    return false;
}

static bool needs(row_t job, const feature_t *feature)
{
    return feature->is_flag ? row_number(job, feature->field) != 0
                            : row_bytes(job, feature->field).data != NULL;
}

void features_withhold_job(db_t *db, worker_t *worker, size_t place, const char *why)
{
    row_t job = {worker->granted.result, worker->granted.index + (int)place};
    result_t refusal = {
        .lease = {worker->id, row_number(job, "job"), row_number(job, "attempt")},
        .outcome = OUTCOME_REFUSED,
        .error_type = bytes_of(ERROR_UNAVAILABLE),
        .error_message = bytes_of(why),
    };
    record_results(db, &refusal, 1);
    worker->granted_count = MIN(worker->granted_count, place);
    /* The worker is given less than it asked for, so unless it is woken it syncs again only at its
     * next heartbeat. Until then it would hold the leases that it was not told of. */
    news_add_queued(db_news(db), 0, true);
}

void features_withhold_jobs(db_t *db, wire_t *sync, worker_t *worker)
{
    const feature_t *missing[ARRAY_LEN(worker_features)];
    size_t missing_count = 0, job_count = worker->granted_count;
    for (size_t i = 0; i < ARRAY_LEN(worker_features); i++)
        if (!lists(sync, &worker_features[i]))
            missing[missing_count++] = &worker_features[i];

    row_t job = worker->granted;
    for (size_t place = 0; missing_count > 0 && place < job_count; place++, job.index++) {
        for (size_t i = 0; i < missing_count; i++) {
            if (needs(job, missing[i])) {
                features_withhold_job(
                    db, worker, place,
                    db_format(db, "every worker is too old for %s; upgrade one", missing[i]->what));
                break;
            }
        }
    }
}
