-- The verdict $2 becomes the state of the policy of bot $1.
UPDATE bot SET last_verdict = $2::text WHERE id = $1::bigint
