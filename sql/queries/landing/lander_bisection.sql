-- The bounds of the bisection of landing $1, and the causes of its failure and of its last probe's.
SELECT good, bad, failure_on_branch ->> 'cause' AS cause, failure ->> 'cause' AS probe_cause
FROM landing WHERE id = $1::bigint
