SELECT id FROM due_flow WHERE (put_off_until > now()) IS NOT TRUE ORDER BY id
