UPDATE reflex SET serving_id = $2::bigint WHERE id = $1::bigint
