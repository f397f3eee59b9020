-- The settings of project $1 have been tried with a fetch. $2 says whether it has worked.
UPDATE project SET remote_check = CASE WHEN $2::bigint = 0 THEN 'failed' END WHERE id = $1::bigint
