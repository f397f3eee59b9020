-- Lists up to $2 bots whose names come after $1. It has the bots that the fleet has heard of, and
-- those that the thresholds file names.
SELECT page.name, health::text, reported_at, counted.*,
       (SELECT json_build_object('id', id, 'verdict', verdict, 'delta', summary -> 'delta',
                                 'breaches', summary -> 'breaches')::text
        FROM counted_patch
        WHERE bot_id = bot.id AND verdict IS NOT NULL ORDER BY id DESC LIMIT 1) AS latest
FROM (SELECT name FROM (
          SELECT name FROM bot
          UNION SELECT json_object_keys(content -> 'bots') COLLATE "C"
                FROM (SELECT content FROM thresholds WHERE bot_id IS NULL
                      ORDER BY version DESC LIMIT 1) AS file) AS known
      WHERE name > coalesce($1::text, '') ORDER BY name LIMIT $2::bigint) AS page
LEFT JOIN bot USING (name)
CROSS JOIN LATERAL (
    SELECT count(*) AS patches, count(*) FILTER (WHERE verdict = 'accepted') AS accepted,
           count(*) FILTER (WHERE verdict = 'rejected') AS rejected
    FROM counted_patch WHERE bot_id = bot.id) AS counted
ORDER BY page.name
