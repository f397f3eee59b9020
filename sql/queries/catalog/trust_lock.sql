-- Gives the scores and streaks of the versions $1 and of their reflexes. It locks them in the order
-- of their ids, so that writers never deadlock.
SELECT reflex.id AS reflex_id, reflex.trust, reflex.events,
       version.id AS version_id, version.streak, version.state = 'sandbox' AS in_sandbox,
       version.state = 'verified' AS is_verified
FROM (SELECT id, reflex_id FROM version WHERE id = ANY ($1::bigint[])
      ORDER BY reflex_id + 0, id OFFSET 0) AS wanted,
     LATERAL (SELECT * FROM reflex WHERE id = wanted.reflex_id FOR NO KEY UPDATE) AS reflex,
     LATERAL (SELECT * FROM version WHERE id = wanted.id AND reflex_id + 0 = reflex.id
              FOR NO KEY UPDATE) AS version
