-- Marks version $1 as verified by promotion $5, with the label $2, the class $3 and the promoted
-- file $4, whose digest is $6.
UPDATE version
SET state = 'verified', streak = 0, promoted_at = clock_timestamp(), label = $2::text,
    classification = $3::text, alias = $4::bytea, alias_hash = $6::bytea,
    packages = judged_packages($5::bigint)
WHERE id = $1::bigint
