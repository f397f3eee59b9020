-- Ends the wait of the service on resident $1 for good, with the status $2 and the detail $3.
UPDATE resident SET status = $2::text, detail = $3::text
WHERE id = $1::bigint AND status = 'waiting'
RETURNING (SELECT name FROM service WHERE id = service_id) AS service
