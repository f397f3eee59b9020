-- Check $1 tries version $2.
UPDATE probation_check SET earlier_id = $2::bigint WHERE id = $1::bigint
