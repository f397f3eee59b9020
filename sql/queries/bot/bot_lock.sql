-- Locks the bot named $1, and adds it if it is new. Whoever changes anything of a bot's runs this
-- first.
INSERT INTO bot (name) VALUES ($1::text)
ON CONFLICT (name) DO UPDATE SET last_verdict = bot.last_verdict
RETURNING id, last_verdict, health::text
