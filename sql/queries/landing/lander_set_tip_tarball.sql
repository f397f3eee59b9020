-- Keeps the tarball $3 of commit $2, if that is the tip of project $1.
UPDATE project SET tip_tarball = $3::bytea WHERE id = $1::bigint AND tip = $2::text
