-- Makes the submissions of token $1 to the group $3 of project $2 take turns, so that each sees the
-- one before it.
SELECT FROM pg_advisory_xact_lock(hashtextextended($2::text || E'\n' || $3::text, $1::bigint))
