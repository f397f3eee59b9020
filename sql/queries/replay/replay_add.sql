-- Job $1 replays a finding of flow $2. People are shown $3 of it, and its witness's call $4.
INSERT INTO replay (job_id, flow_id, finding)
VALUES ($1::bigint, $2::bigint, $3::text::jsonb || jsonb_build_object('call', $4::text))
