-- $4 goes on from "NAME VERSION ".
INSERT INTO notification (event, version_id, subject_id, message)
SELECT $1::text, version.id, $3::bigint, reflex.name || ' ' || version.label || ' ' || $4::text
FROM version JOIN reflex ON reflex.id = version.reflex_id WHERE version.id = $2::bigint
