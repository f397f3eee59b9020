SELECT name, verdict, detail, evidence::text FROM stage WHERE promotion_id = $1::bigint
ORDER BY place
