-- Keeps the jobs whose lease stands from being ended by another, until this transaction is over. It
-- locks them in id order, as a cancel does.
SELECT FROM (SELECT DISTINCT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[])
                 AS given(worker_id, job_id, attempt)
             ORDER BY job_id OFFSET 0) AS given
CROSS JOIN LATERAL (SELECT FROM queue
                    WHERE job_id = given.job_id AND attempt = given.attempt
                      AND worker_id IS NOT DISTINCT FROM given.worker_id FOR KEY SHARE) AS lease
