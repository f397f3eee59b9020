-- Gives the live box and the port that the key $1 of a host URL stands for.
SELECT resident_detail.*, port FROM box_port JOIN resident_detail ON id = resident_id
WHERE key = $1::text AND is_live
