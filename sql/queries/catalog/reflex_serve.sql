-- Makes reflex $1 serve version $2.
UPDATE reflex SET serving_id = $2::bigint WHERE id = $1::bigint
