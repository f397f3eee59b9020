-- A bot has submitted source $1, as version $2 if that exists. Versions that people made of the
-- same content before stay theirs, or a bot could mark any reflex by copying it.
WITH marked AS (UPDATE source SET from_bot = true WHERE id = $1::bigint)
UPDATE version SET own_class = 'auto-generated' WHERE id = $2::bigint
