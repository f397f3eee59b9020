-- A daemon that is paused or cut off in a transaction holds locks that the others need, so the
-- server ends its connection after $1 milliseconds.
SELECT set_config(name, value, false)
FROM (VALUES ('idle_in_transaction_session_timeout', $1::bigint::text),
             ('tcp_user_timeout', $1::bigint::text),
             ('tcp_keepalives_idle', '2'),
             ('tcp_keepalives_interval', '1')) AS wanted(name, value)
