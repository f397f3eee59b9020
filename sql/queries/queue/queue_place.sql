-- Looks at where jobs of token $1 with the needs $2 would go. `unplaced` says that no worker which
-- takes jobs offers those needs, and `other_lanes` counts the other sets of needs that the token's
-- queued jobs have.
WITH RECURSIVE lane AS (
    SELECT min(lane_of(needs)) AS id FROM queue WHERE state = 'queued' AND token_id = $1::bigint
    UNION ALL
    SELECT (SELECT min(lane_of(needs)) FROM queue
            WHERE state = 'queued' AND token_id = $1::bigint AND lane_of(needs) > lane.id)
    FROM lane WHERE id IS NOT NULL
)
SELECT NOT EXISTS (SELECT FROM worker WHERE present AND NOT drained AND needs <@ offers)
           AS unplaced,
       (SELECT count(*) FROM lane WHERE id NOT IN (lane_of(NULL), lane_of(needs))) AS other_lanes
FROM string_to_array($2::text, ' ') AS needs
