-- The commits $2 of the landings $1 are about to be pushed in the place of $3. It gives a row for
-- each landing that is still open, and has passed with that very commit.
INSERT INTO landing_push (landing_id, commit, replaces)
SELECT id, commit, $3::text FROM unnest($1::bigint[], $2::text[]) AS offered(id, commit)
WHERE EXISTS (SELECT FROM landing JOIN flow USING (id)
              WHERE id = offered.id AND finished_at IS NULL AND stage = 'passed' AND bad IS NULL
                AND candidate = offered.commit OFFSET 0)
ON CONFLICT (landing_id, commit) DO UPDATE SET replaces = excluded.replaces, is_refused = false
RETURNING landing_id
