-- The candidate of landing $1 could not be judged, and is to be tested again in $2 ms.
WITH counted AS (
    UPDATE landing SET stage = 'testing', failure = NULL, setbacks = setbacks + 1
    WHERE id = $1::bigint
)
UPDATE flow
SET awaited_project_id = NULL, put_off_until = now() + $2::bigint * interval '1 millisecond'
WHERE id = $1::bigint
