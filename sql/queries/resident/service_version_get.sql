-- Gives version $1 of a service in the form that its worker loads.
SELECT json_build_object('id', id, 'label', label, 'plan', plan::json)::text AS extra, files
FROM service_version WHERE id = $1::bigint
