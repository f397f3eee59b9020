-- A source may have files beside it, which are part of each version that is made of it. The hash of
-- such a source covers them, as lib/base/source_files.h makes it.

ALTER TABLE source
    ADD files bytea, -- The payload of a tree, or null if there are none.
    -- The inspect job finds these two, even in a source that it refuses for its files.
    ADD declared_files text[],
    ADD outside_imports text[]; -- The modules that it needs, and that nothing is known to provide.

-- Retention removes every other chunk. A migration that adds a payload column must add it here.
CREATE OR REPLACE VIEW chunk_in_use AS
SELECT hash FROM job_chunk
UNION ALL SELECT payload_chunks(inputs) FROM job WHERE substr(inputs, 1, 1) = '\x00'
UNION ALL SELECT payload_chunks(content) FROM source
UNION ALL SELECT tree_chunks(files) FROM source WHERE files IS NOT NULL
UNION ALL SELECT payload_chunks(alias) FROM version
UNION ALL SELECT payload_chunks(output) FROM result WHERE substr(output, 1, 1) = '\x00'
UNION ALL SELECT tree_chunks(files) FROM result WHERE files IS NOT NULL
UNION ALL SELECT tree_chunks(tests) FROM promotion
UNION ALL SELECT tree_chunks(environment_files) FROM promotion
UNION ALL SELECT payload_chunks(expected) FROM task WHERE expected IS NOT NULL
UNION ALL SELECT payload_chunks(answer) FROM pin
UNION ALL SELECT payload_chunks(diff) FROM patch
UNION ALL SELECT payload_chunks(lists) FROM patch
UNION ALL SELECT payload_chunks(result) FROM ci_run
UNION ALL SELECT tree_chunks(artifacts) FROM ci_run WHERE artifacts IS NOT NULL
UNION ALL SELECT tarball_chunks(tarball) FROM patch WHERE id IN (TABLE needed_flow)
UNION ALL SELECT tarball_chunks(tarball) FROM ci_run WHERE id IN (TABLE needed_flow)
UNION ALL SELECT hash
          FROM hidden_task,
               LATERAL (SELECT payload_chunks(diff) UNION ALL SELECT tree_chunks(files))
                   AS its(hash)
          WHERE removed_at IS NULL
             OR id IN (SELECT hidden_task_id FROM patch WHERE id IN (TABLE needed_flow))
UNION ALL SELECT tarball_chunks(tip_tarball) FROM project
UNION ALL SELECT hash
          FROM landing,
               LATERAL (SELECT tree_chunks(files) UNION ALL SELECT payload_chunks(diff)
                        UNION ALL SELECT tarball_chunks(parent_tarball)
                        UNION ALL SELECT tarball_chunks(candidate_tarball)) AS its(hash)
          WHERE id IN (TABLE needed_flow);

COMMENT ON COLUMN report.runs.source_sha256 IS
    'The SHA-256 of the file, in hexadecimal. If it declares files, a digest of it with those.';
COMMENT ON COLUMN report.promotions.source_sha256 IS
    'The SHA-256 of the file that was judged. If it declares files, a digest of it with those.';
