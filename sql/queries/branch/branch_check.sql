-- Asks for one fetch of project $1, whose earlier trouble may have been mended.
UPDATE project SET remote_check = 'due', trouble = NULL, troubled_since = NULL WHERE id = $1::bigint
