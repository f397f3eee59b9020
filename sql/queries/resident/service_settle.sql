UPDATE service SET resident_id = $2::bigint WHERE id = $1::bigint
