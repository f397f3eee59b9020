SELECT data FROM chunk WHERE hash = $1::bytea
