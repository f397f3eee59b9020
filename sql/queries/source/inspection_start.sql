-- Job $1 inspects the sources $2.
UPDATE source SET inspect_job_id = $1::bigint WHERE id = ANY ($2::bigint[])
