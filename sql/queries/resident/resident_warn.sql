-- Returns a row the first time for each event $2.
UPDATE resident SET warned = warned || $2::text WHERE id = $1::bigint AND $2::text <> ALL (warned)
RETURNING (SELECT name FROM service WHERE id = service_id) AS service
