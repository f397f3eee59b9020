SELECT count(*) AS open FROM question WHERE finished_at IS NULL AND purpose = $1::text
