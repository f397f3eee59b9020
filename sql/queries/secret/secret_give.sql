-- Has the queued jobs $1 get the secrets $2 with their leases.
UPDATE queue SET secret_ids = $2::bigint[] WHERE job_id = ANY ($1::bigint[])
