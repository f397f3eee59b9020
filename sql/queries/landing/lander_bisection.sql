-- The bounds of the bisection of landing $1, and the causes of its failure and of its last probe's.
-- A probe in which only other tests have failed has met a clash that the branch no longer has.
SELECT good, bad, failure_on_branch ->> 'cause' AS cause, failure ->> 'cause' AS probe_cause,
       cardinality(sought) > 0 AND cardinality(found) > 0 AND NOT sought && found AS is_other_clash
FROM landing,
     LATERAL (SELECT texts(failure_on_branch -> 'tests') AS sought,
                     texts(failure -> 'tests') AS found) AS tests
WHERE id = $1::bigint
