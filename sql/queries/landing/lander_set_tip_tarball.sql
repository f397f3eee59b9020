-- Keeps the tarball $3 of commit $2, if that is the tip of project $1. $4 is the hash of the
-- refs that it was packed with, if that is known.
UPDATE project SET tip_tarball = $3::bytea, tip_refs = $4::text
WHERE id = $1::bigint AND tip = $2::text
