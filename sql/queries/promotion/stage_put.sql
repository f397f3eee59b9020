-- A stage is known by its name. Its place $2 only orders the list, and may be another's if the
-- promotion began under a release with fewer stages.
INSERT INTO stage (promotion_id, place, name, verdict, detail, evidence)
SELECT $1::bigint,
       coalesce(min(place) FILTER (WHERE name = $3::text),
                CASE WHEN bool_or(place = $2::bigint) THEN max(place) + 1 END, $2::bigint),
       $3::text, $4::text, $5::text, coalesce($6::text, '{}')::jsonb
FROM stage
WHERE promotion_id = $1::bigint
ON CONFLICT (promotion_id, place) DO UPDATE
SET verdict = excluded.verdict, detail = excluded.detail,
    evidence = coalesce($6::text::jsonb, stage.evidence)
