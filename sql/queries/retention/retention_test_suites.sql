-- Removes the tests' results that were stored over $1 days ago, unless their flow is still open.
DELETE FROM test_suite
WHERE recorded_at < now() - $1::float8 * interval '1 day'
  AND (SELECT finished_at FROM flow WHERE id = flow_id) IS NOT NULL
