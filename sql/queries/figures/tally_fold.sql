-- Adds up what is older than any chart goes.
WITH folded AS (
    DELETE FROM tally WHERE at > '-infinity' AND at < now() - interval '2 hours' RETURNING *
)
INSERT INTO tally
SELECT '-infinity', 0, kind, outcome, wall_place, wait_place, sum(jobs), sum(wall_us), sum(wait_us)
FROM folded GROUP BY 3, 4, 5, 6
ON CONFLICT ON CONSTRAINT tally_pkey DO UPDATE
SET jobs = tally.jobs + excluded.jobs, wall_us = tally.wall_us + excluded.wall_us,
    wait_us = tally.wait_us + excluded.wait_us
