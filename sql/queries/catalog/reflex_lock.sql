-- Locks reflex $1, so that changes to its versions take turns.
SELECT FROM reflex WHERE id = $1::bigint FOR NO KEY UPDATE
