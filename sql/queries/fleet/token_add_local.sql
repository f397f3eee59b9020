-- Adds the local bot's token, named $1, unless that name is taken. Like the owner's, it has no
-- secret.
INSERT INTO token (name, role) SELECT $1::text, 'bot'
WHERE NOT EXISTS (SELECT FROM token WHERE name = $1::text)
ON CONFLICT (name) DO NOTHING
