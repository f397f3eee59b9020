-- Makes resident $2 the one that runs service $1.
UPDATE service SET resident_id = $2::bigint WHERE id = $1::bigint
