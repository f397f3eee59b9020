-- Gives a row if the claim $2 on project $1 stands. Nobody can then end it before the commit.
SELECT FROM lander WHERE project_id = $1::bigint AND claim = $2::bigint FOR SHARE
