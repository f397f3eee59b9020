SELECT id, status, detail FROM resident_detail WHERE ended_at IS NULL AND is_due ORDER BY id
