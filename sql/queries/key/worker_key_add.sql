-- Enrolls the public key $2 under the name $1, with the labels $3. Without a name, the key gets a
-- numbered one. Returns no row if the name is in use.
INSERT INTO worker_key (id, name, public_key, may_offer) OVERRIDING SYSTEM VALUE
SELECT id, coalesce($1::text, 'worker-' || id), $2::bytea,
       string_to_array($3::text, ' ')
FROM nextval(pg_get_serial_sequence('worker_key', 'id')) AS id
ON CONFLICT DO NOTHING RETURNING name, labels_in(may_offer) AS labels
