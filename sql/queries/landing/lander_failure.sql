-- What landing $1 has failed with, and what landed as the commit $2 that it clashes with.
SELECT landing.patch_id, landing.reverts_id IS NOT NULL AS is_revert,
       coalesce(landing.failure_on_branch, landing.failure)::text AS failure,
       clash.patch_id AS clash_patch_id, clash.reverts_id IS NOT NULL AS is_clash_a_revert
FROM landing
LEFT JOIN LATERAL (SELECT patch_id, reverts_id FROM landing AS other
                   WHERE other.commit = $2::text LIMIT 1) AS clash ON true
WHERE landing.id = $1::bigint
