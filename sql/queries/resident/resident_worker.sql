-- Returns a row if worker $1 belongs to the key $2.
SELECT drained FROM worker WHERE id = $1::bigint AND key_id IS NOT DISTINCT FROM $2::bigint
