-- Returns a row if the service on resident $1 is between two workers, and should run again soon.
-- That is not so once it has waited $2 seconds longer than it had to.
SELECT FROM resident JOIN resident_detail AS shown USING (id)
WHERE id = $1::bigint AND resident.service_id IS NOT NULL
  AND CASE shown.status WHEN 'waiting' THEN resumes_at > now() - $2::bigint * interval '1 s'
                        WHEN 'creating' THEN is_resumed
                        ELSE is_due AND shown.status = 'failed' END
