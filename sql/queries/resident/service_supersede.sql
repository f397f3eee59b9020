-- Gives the status $2 to resident $1, whose service has been taken over by its next start.
UPDATE resident SET status = $2::text WHERE id = $1::bigint
