-- Notes that the admin is warned of the event $2 on resident $1. Returns a row only the first time.
UPDATE resident SET warned = warned || $2::text WHERE id = $1::bigint AND $2::text <> ALL (warned)
RETURNING (SELECT name FROM service WHERE id = service_id) AS service
