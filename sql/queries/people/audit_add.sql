-- Adds an audit entry. If the reflex $3 is null, the entry gets the reflex of version $4.
INSERT INTO audit (token_id, action, reflex_id, version_id, subject_id, detail, bot_id)
VALUES ($1::bigint, $2::text,
        coalesce($3::bigint, (SELECT reflex_id FROM version WHERE id = $4::bigint)), $4::bigint,
        $5::bigint, $6::text, $7::bigint)
