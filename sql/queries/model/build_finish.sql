UPDATE build SET state = $2::text, detail = $3::text, finished_at = now() WHERE id = $1::bigint
