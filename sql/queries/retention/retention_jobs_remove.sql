-- Those of the locked jobs $1 that nothing has come to keep before the lock was taken.
WITH removed AS (
    DELETE FROM job WHERE id = ANY ($1::bigint[])
      AND NOT EXISTS (SELECT FROM kept_job WHERE job_id = job.id)
    RETURNING id
), results AS (
    DELETE FROM result WHERE job_id = ANY (ARRAY(SELECT id FROM removed))
), logs AS (
    DELETE FROM log WHERE job_id = ANY (ARRAY(SELECT id FROM removed))
)
SELECT count(*) AS removed FROM removed
