-- The inputs of up to $2 of reflex $1's latest sandbox runs that were short, quick and went well.
SELECT inputs FROM (
    SELECT job.id, job.inputs FROM job JOIN result ON result.job_id = job.id
    WHERE job.id IN (SELECT id FROM job WHERE kind = 'run' AND reflex_id = $1::bigint
                     ORDER BY id DESC LIMIT 200)
      AND outcome = 'ok' AND NOT verified AND wall_us < 1000000
      AND substr(job.inputs, 1, 1) <> '\x00') AS good
GROUP BY inputs ORDER BY max(id) DESC LIMIT $2::bigint
