-- Of version $2, of bot $5, or of neither. $4 goes on from "NAME VERSION ", or from "BOT ".
INSERT INTO notification (event, version_id, bot_id, subject_id, message)
VALUES ($1::text, $2::bigint, $5::bigint, $3::bigint,
        concat_ws(' ', (SELECT reflex.name || ' ' || label FROM version
                        JOIN reflex ON reflex.id = reflex_id WHERE version.id = $2::bigint),
                  (SELECT name FROM bot WHERE id = $5::bigint), $4::text))
