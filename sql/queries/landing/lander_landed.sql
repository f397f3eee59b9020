-- With $2, the commits that have landed on project $1 and have never left its branch. Without it,
-- those that have left it at some time. `age` counts the pushes back from the latest.
SELECT landing.id, commit, is_rewound IS TRUE AS is_rewound,
       dense_rank() OVER (ORDER BY finished_at DESC) AS age
FROM landing JOIN flow ON flow.id = landing.id
WHERE project_id = $1::bigint AND commit IS NOT NULL
  AND ($2::bigint <> 0 AND is_rewound IS NULL OR $2::bigint = 0 AND is_rewound IS NOT NULL)
ORDER BY age
