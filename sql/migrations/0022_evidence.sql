-- What the checks have found in each patch and promotion, numbered from 1 in the checks' order. A
-- finding is an entry of a verdict's `findings` that comes with advice for the change's author.
CREATE VIEW finding AS
SELECT flow_id, row_number() OVER (PARTITION BY flow_id ORDER BY place, name, position) AS number,
       name AS check_name, verdict, path, line, message, advice, test,
       format('The check `%s` found this in %s: %s', name,
              path || coalesce(':' || nullif(line, 0), ''), message)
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

-- A person's approval may let a patch go on to a check that then rejects it.
CREATE OR REPLACE VIEW report.failed_prompts AS
SELECT id AS patch_id, bot, prompt, strategy, diff,
       CASE WHEN (SELECT decision FROM flow WHERE flow.id = patches.id) = 'denied'
            THEN concat_ws(': ', 'denied by ' || decided_by, reason)
            ELSE array_to_string(reasons, '; ') END AS reason,
       roi_delta, errors_delta, test_failures_delta, entropy_delta, new_failures,
       finished_at AS rejected_at
FROM report.patches WHERE verdict = 'rejected';

-- A patch whose tests have been judged is not held to the new checks when a person decides on it,
-- since the jobs that those count on may be gone. Any other flow has no scrutiny among its terms,
-- which stands for `tests`.
INSERT INTO verdict (flow_id, name, place, verdict, detail)
SELECT flow_id, added.name, 6 + position, 'skipped', 'it was judged before this check existed'
FROM verdict JOIN patch ON patch.id = flow_id,
     unnest('{static,task,coverage,special_cases,behaviour,speed,mutation}'::text[])
         WITH ORDINALITY AS added(name, position)
WHERE verdict.name = 'tests' AND detail <> 'not reached';
