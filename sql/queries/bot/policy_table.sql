-- Gives the state of the bot named $1, and its learnt values as the JSON {STRATEGY: {STATE:
-- value}}.
SELECT coalesce((SELECT last_verdict FROM bot WHERE name = $1::text), 'none') AS state,
       coalesce(json_object_agg(strategy, by_state), '{}')::text AS "table"
FROM (SELECT strategy, json_object_agg(state, value) AS by_state FROM policy
      WHERE bot_id = (SELECT id FROM bot WHERE name = $1::text) GROUP BY strategy) AS strategies
