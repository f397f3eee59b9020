-- Whoever changes anything of a bot's first locks it. It is made if it is new.
INSERT INTO bot (name) VALUES ($1::text)
ON CONFLICT (name) DO UPDATE SET last_verdict = bot.last_verdict
RETURNING id, last_verdict, health::text
