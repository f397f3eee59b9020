-- Puts version $1 on probation from its reflex's latest trust event on, until $2 runs have passed.
INSERT INTO probation (version_id, reflex_id, passes_needed, seen_event)
SELECT version.id, reflex.id, $2::bigint, events
FROM version JOIN reflex ON reflex.id = reflex_id WHERE version.id = $1::bigint
