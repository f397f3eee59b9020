SELECT states.state, count(id) AS workers, coalesce(sum(slots), 0) AS slots
FROM unnest('{ready, troubled, draining, drained, silent}'::text[]) AS states(state)
LEFT JOIN (SELECT id, state, slots FROM worker_detail WHERE present OFFSET 0) AS heard USING (state)
GROUP BY states.state
