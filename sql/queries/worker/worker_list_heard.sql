-- Lists the workers that are present, and neither silent nor revoked.
SELECT name, enrolled_as, state, slots, jobs, services, labels, offers, isolation, trouble, seen_at
FROM worker_detail WHERE present AND state NOT IN ('silent', 'revoked') ORDER BY name
