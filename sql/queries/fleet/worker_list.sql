SELECT name, slots, isolation, offers, trouble, seen_at,
       (SELECT count(*) FROM queue WHERE worker_id = worker.id) AS jobs
FROM worker WHERE present AND seen_at > now() - lease ORDER BY name
