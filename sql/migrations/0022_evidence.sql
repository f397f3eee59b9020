-- What the checks have found in each patch and promotion, numbered from 1 in the checks' order. A
-- finding is an entry of a verdict's `findings` that comes with advice for the change's author.
CREATE VIEW finding AS
SELECT flow_id, row_number() OVER (PARTITION BY flow_id ORDER BY place, name, position) AS number,
       name AS check_name, verdict, path, line, message, advice, test,
       format('The check `%s` found this in %s: %s', name, path || coalesce(':' || nullif(line, 0), ''),
              message)
           || coalesce(E'\n' || nullif(advice, ''), '')
           || coalesce(E'\nIf the change is meant, this test claims it:\n```python\n'
                       || rtrim(test, E'\n') || E'\n```', '') AS prompt,
       witness
FROM verdict
CROSS JOIN LATERAL jsonb_path_query(evidence, 'lax $.findings[*] ? (exists(@.advice))')
    WITH ORDINALITY AS listed(entry, position)
CROSS JOIN LATERAL jsonb_to_record(entry)
    AS fields(path text, line bigint, message text, advice text, test text, witness jsonb);

CREATE VIEW report.findings AS
SELECT flow_id AS id, flow.type AS kind,
       (SELECT name FROM patch JOIN bot ON bot.id = bot_id WHERE patch.id = flow_id) AS bot,
       (SELECT name FROM promotion JOIN reflex ON reflex.id = reflex_id
        WHERE promotion.id = flow_id) AS reflex,
       number, check_name, verdict, path, line, message, advice, test, witness, requested_at
FROM finding JOIN flow ON flow.id = flow_id;

COMMENT ON VIEW report.findings IS
    'One row for each thing that a check of evidence has found in a patch or a promotion.';
COMMENT ON COLUMN report.findings.id IS 'The patch or the promotion.';
COMMENT ON COLUMN report.findings.kind IS 'patch or promotion.';
COMMENT ON COLUMN report.findings.bot IS 'The patch''s bot. Null for a promotion.';
COMMENT ON COLUMN report.findings.reflex IS 'The promotion''s reflex. Null for a patch.';
COMMENT ON COLUMN report.findings.number IS 'The number that `reflex replay ID N` takes.';
COMMENT ON COLUMN report.findings.check_name IS 'The check that found it, such as behaviour.';
COMMENT ON COLUMN report.findings.verdict IS
    'That check''s verdict: waiting or failed, or passed once a person has approved.';
COMMENT ON COLUMN report.findings.path IS 'The file that it is about.';
COMMENT ON COLUMN report.findings.line IS 'The line in that file, or 0 for the whole file.';
COMMENT ON COLUMN report.findings.message IS 'What was found.';
COMMENT ON COLUMN report.findings.advice IS 'What the author can do about it.';
COMMENT ON COLUMN report.findings.test IS 'A pytest file that would claim the difference, or null.';
COMMENT ON COLUMN report.findings.witness IS 'What a replay runs again, such as a call.';
COMMENT ON COLUMN report.findings.requested_at IS 'When the patch or promotion was submitted.';
