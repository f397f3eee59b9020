-- Locks the flows $1, in the order that everybody takes such locks in.
SELECT FROM flow WHERE id = ANY ($1::bigint[]) ORDER BY id FOR NO KEY UPDATE
