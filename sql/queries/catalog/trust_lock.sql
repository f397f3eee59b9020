-- The standing of versions $1 and of their reflexes, locked in id order so that writers never
-- deadlock.
SELECT reflex.id AS reflex_id, reflex.trust, reflex.events,
       version.id AS version_id, version.streak, version.state = 'sandbox' AS in_sandbox,
       version.state = 'verified' AS is_verified
FROM version JOIN reflex ON reflex.id = version.reflex_id
WHERE version.id = ANY ($1::bigint[])
ORDER BY reflex.id, version.id
FOR NO KEY UPDATE
