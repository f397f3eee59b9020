-- Adds source $2 to reflex $1 as a version with the label $3, made by token $4.
INSERT INTO version (reflex_id, source_id, label, first_label, created_by, own_class)
SELECT $1::bigint, id, $3::text, $3::text, $4::bigint,
       CASE WHEN from_bot THEN 'auto-generated' ELSE classification END
FROM source WHERE id = $2::bigint
RETURNING id, label, state, quarantine_reason
