-- Lists the residents that should have ended, with the status and the detail to end them with.
SELECT id, status, detail FROM resident_detail WHERE ended_at IS NULL AND is_due ORDER BY id
