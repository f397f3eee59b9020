-- Ends the present claim on project $1, so that another lander can start afresh at once.
UPDATE lander SET claim = claim + 1, claimed_until = NULL WHERE project_id = $1::bigint
