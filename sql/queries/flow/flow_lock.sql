-- Whoever changes a flow locks it first, and only then its reflex or its bot.
SELECT FROM flow WHERE id = $1::bigint FOR NO KEY UPDATE
