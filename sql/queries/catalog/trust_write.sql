-- Appends trust events, and brings their reflexes and versions up to date. The parameters are the
-- events' columns, and `streak` is the version's streak after the event.
WITH event AS MATERIALIZED (
    SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[],
                         $6::bigint[], $7::bigint[], $8::text[], $9::bigint[])
        AS event(reflex_id, number, version_id, job_id, token_id, delta, score, cause, streak)
), appended AS (
    INSERT INTO trust_event (reflex_id, number, version_id, job_id, token_id, delta, score, cause)
    SELECT reflex_id, number, version_id, job_id, token_id, delta, score, cause FROM event
), latest AS MATERIALIZED (
    SELECT DISTINCT ON (reflex_id) reflex_id, score, number FROM event ORDER BY reflex_id, number DESC
), scored AS (
    UPDATE reflex SET (trust, events) = (SELECT score, number FROM latest WHERE reflex_id = id)
    WHERE id = ANY ($1::bigint[])
), runs AS MATERIALIZED (
    SELECT version_id, (array_agg(streak ORDER BY number DESC))[1] AS streak,
           count(*) FILTER (WHERE delta > 0) AS passes, count(*) FILTER (WHERE delta < 0) AS failures
    FROM event WHERE job_id IS NOT NULL GROUP BY version_id
)
UPDATE version
SET (streak, passes, failures) = (SELECT streak, version.passes + passes, version.failures + failures
                                  FROM runs WHERE version_id = id)
WHERE id = ANY (ARRAY(SELECT version_id FROM runs))
