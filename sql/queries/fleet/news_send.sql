-- Sends the news $2 on the channel $1 when the transaction commits.
SELECT pg_notify($1::text, $2::text)
