-- How many requests of each kind wait for a person.
SELECT kind, (SELECT count(*) FROM flow
              WHERE finished_at IS NULL AND state = 'awaiting_approval' AND type = kind) AS requests
FROM unnest('{promotion,patch}'::text[]) AS kind
UNION ALL SELECT 'run', count(*) FROM queue WHERE awaits_approval
