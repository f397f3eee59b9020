-- Says with $2 whether the commit of landing $1 is off its branch.
UPDATE landing SET is_rewound = $2::bigint <> 0 WHERE id = $1::bigint
