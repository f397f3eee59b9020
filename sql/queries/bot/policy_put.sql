-- Stores the value $4 that bot $1 has learnt for strategy $3 in state $2.
INSERT INTO policy (bot_id, state, strategy, value) VALUES ($1::bigint, $2::text, $3::text, $4::float8)
ON CONFLICT (bot_id, state, strategy) DO UPDATE SET value = excluded.value
