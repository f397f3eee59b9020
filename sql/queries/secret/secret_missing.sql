-- Gives the first of the secrets $2 that reflex $1 has not been given, or null.
SELECT (missing_secrets($1::bigint, $2::text))[1] AS name
