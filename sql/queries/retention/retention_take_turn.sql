-- One scheduler at a time is enough. The number spells "chunks".
SELECT pg_try_advisory_xact_lock(x'6368756e6b73'::bigint) AS is_ours
