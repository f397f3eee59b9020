-- Gives the token named $1, which stands for the local bot, unless it has been revoked.
SELECT id, name, role FROM token WHERE name = $1::text AND role = 'bot' AND revoked_at IS NULL
