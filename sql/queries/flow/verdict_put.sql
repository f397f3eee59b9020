INSERT INTO verdict (flow_id, place, name, verdict, detail, evidence)
VALUES ($1::bigint, $2::bigint, $3::text, $4::text, $5::text, $6::text::jsonb)
ON CONFLICT (flow_id, name) DO UPDATE
SET verdict = excluded.verdict, is_waived = false, detail = excluded.detail,
    evidence = verdict.evidence || excluded.evidence
