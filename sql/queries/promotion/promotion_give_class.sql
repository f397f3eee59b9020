-- The approver of promotion $1 gives its version the class $2, in place of the file's own.
UPDATE promotion SET given_class = $2::text, terms = terms || jsonb_build_object('class', $2::text)
WHERE id = $1::bigint
