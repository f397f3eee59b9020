SELECT bot.name AS bot, count(*) AS patches,
       count(*) FILTER (WHERE verdict = 'accepted') AS accepted,
       count(*) FILTER (WHERE verdict = 'rejected') AS rejected,
       count(*) FILTER (WHERE verdict = 'invalid') AS invalid,
       count(*) FILTER (WHERE verdict = 'awaiting_approval') AS waiting,
       round(100.0 * count(*) FILTER (WHERE verdict = 'accepted') / nullif(count(finished_at), 0),
             1)::float8 AS accepted_percent
FROM counted_patch JOIN bot ON bot.id = bot_id WHERE submitted_at >= $1::timestamptz
GROUP BY bot.name ORDER BY patches DESC, bot.name LIMIT $2::bigint
