-- Check $1. It is no longer wanted once a promotion or a rollback has ended its probation.
SELECT version_id, probation.reflex_id, earlier_id, has_doubt, run_ids,
       check_id IS NOT DISTINCT FROM $1::bigint AS is_wanted
FROM probation_check JOIN probation USING (version_id) WHERE probation_check.id = $1::bigint
