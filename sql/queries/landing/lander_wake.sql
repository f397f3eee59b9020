-- Has a lander look at project $1. It locks the lander's row, so take the flows' locks first.
INSERT INTO lander (project_id, wakes, due_at) VALUES ($1::bigint, 1, now())
ON CONFLICT (project_id) DO UPDATE SET wakes = lander.wakes + 1, due_at = now()
