-- Build $1 has run its suite on the source that it revises. That adds $2 to its prompts.
UPDATE build SET material = material || $2::text, warning = $3::text WHERE id = $1::bigint
