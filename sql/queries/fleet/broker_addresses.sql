-- Lists this broker's own address $2, and those of the brokers heard in the last $1 milliseconds.
SELECT ARRAY(SELECT address FROM (SELECT address FROM broker
                                  WHERE seen_at > now() - $1::bigint * interval '1 ms'
                                  UNION SELECT $2::text) AS known
             WHERE address IS NOT NULL ORDER BY address) AS brokers
