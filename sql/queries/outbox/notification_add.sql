-- Adds a notification of the event $1, about version $2, bot $5 or neither. Its message is the
-- reflex's name and version, or the bot's name, followed by $4.
INSERT INTO notification (event, version_id, bot_id, subject_id, message)
VALUES ($1::text, $2::bigint, $5::bigint, $3::bigint,
        concat_ws(' ', (SELECT reflex.name || ' ' || label FROM version
                        JOIN reflex ON reflex.id = reflex_id WHERE version.id = $2::bigint),
                  (SELECT name FROM bot WHERE id = $5::bigint), $4::text))
