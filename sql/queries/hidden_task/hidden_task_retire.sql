-- Removes the task named $1, unless it has just these tests. There is a row if it was removed.
UPDATE hidden_task SET removed_at = now()
WHERE name = $1::text AND removed_at IS NULL
  AND (diff, files, must_pass, keep_passing)
      IS DISTINCT FROM ($2::bytea, $3::bytea, $4::text[], $5::text[])
RETURNING id
