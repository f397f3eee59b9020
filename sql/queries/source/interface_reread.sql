-- Job $1 reads the sources $2 again, for their schemas.
UPDATE source SET reread_job_id = $1::bigint, reread_at = now() WHERE id = ANY ($2::bigint[])
