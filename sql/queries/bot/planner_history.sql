-- Gives the latest $2 verdicts of the bot named $1 as a JSON array, oldest first.
SELECT coalesce(json_agg(json_build_object('id', id, 'strategy', strategy, 'verdict', verdict,
                                           'delta', summary -> 'delta',
                                           'breaches', summary -> 'breaches') ORDER BY id),
                '[]')::text AS history
FROM (SELECT * FROM counted_patch
      WHERE bot_id = (SELECT id FROM bot WHERE name = $1::text) AND verdict IS NOT NULL
      ORDER BY id DESC LIMIT $2::bigint) AS latest
