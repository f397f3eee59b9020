-- Removes the task named $1. There is a row if there was one.
UPDATE hidden_task SET removed_at = now() WHERE name = $1::text AND removed_at IS NULL
RETURNING name
