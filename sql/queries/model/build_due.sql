-- The builds that wait for no question and no job.
SELECT id FROM build
WHERE finished_at IS NULL AND NOT EXISTS (
    SELECT FROM build_try JOIN question ON question.id = question_id
    WHERE build_id = build.id
      AND (question.finished_at IS NULL
           OR EXISTS (SELECT FROM queue WHERE queue.job_id = build_try.job_id OFFSET 0)))
ORDER BY id
