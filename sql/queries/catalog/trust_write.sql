-- Appends events, each with the streak after it, and brings their reflexes and versions up to date.
WITH event AS MATERIALIZED (
    SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[],
                         $6::bigint[], $7::bigint[], $8::text[], $9::bigint[])
        AS event(reflex_id, number, version_id, job_id, token_id, delta, score, cause, streak)
), appended AS (
    INSERT INTO trust_event (reflex_id, number, version_id, job_id, token_id, delta, score, cause)
    SELECT reflex_id, number, version_id, job_id, token_id, delta, score, cause FROM event
), scored AS (
    UPDATE reflex SET trust = latest.score, events = latest.number
    FROM (SELECT DISTINCT ON (reflex_id) reflex_id, score, number
          FROM event ORDER BY reflex_id, number DESC) AS latest
    WHERE reflex.id = latest.reflex_id
)
UPDATE version
SET streak = runs.streak, passes = version.passes + runs.passes,
    failures = version.failures + runs.failures
FROM (SELECT version_id, (array_agg(streak ORDER BY number DESC))[1] AS streak,
             count(*) FILTER (WHERE delta > 0) AS passes,
             count(*) FILTER (WHERE delta < 0) AS failures
      FROM event WHERE job_id IS NOT NULL GROUP BY version_id) AS runs
WHERE version.id = runs.version_id
