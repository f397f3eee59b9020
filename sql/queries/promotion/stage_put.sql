INSERT INTO stage (promotion_id, place, name, verdict, detail, evidence)
VALUES ($1::bigint, $2::bigint, $3::text, $4::text, $5::text, coalesce($6::text, '{}')::jsonb)
ON CONFLICT (promotion_id, place) DO UPDATE
SET verdict = excluded.verdict, detail = excluded.detail,
    evidence = coalesce($6::text::jsonb, stage.evidence)
