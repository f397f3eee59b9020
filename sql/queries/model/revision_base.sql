-- Source $2 of reflex $1, with what the stages of its latest promotion held against it, if the
-- reader $3 may read that. The verdict of a replay is left out, since it quotes real inputs.
SELECT content, files, entry,
       (SELECT string_agg(coalesce(
                   (SELECT string_agg(prompt, E'\n' ORDER BY number) FROM finding
                    WHERE flow_id = latest.id AND check_name = name),
                   format('The stage `%s`: %s', name, detail)), E'\n\n' ORDER BY place)
        FROM (SELECT id FROM promotion JOIN flow USING (id)
              WHERE reflex_id = $1::bigint AND source_id = $2::bigint
                AND may_read($3::bigint, token_id, audience)
              ORDER BY id DESC LIMIT 1) AS latest
        JOIN verdict ON flow_id = latest.id
        WHERE verdict IN ('failed', 'waiting') AND name <> 'replay'
          AND (name <> 'approval' OR verdict = 'failed')) AS findings
FROM source WHERE id = $2::bigint
