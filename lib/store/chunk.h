/* The chunks of blobs, in the database. */
#pragma once
#include "base/payload.h"
#include "store/db.h"

chunk_store_t chunk_store(db_t *db);

/* A value as a payload, and back. What they return lasts as long as the unit. */
bytes_t chunk_keep(db_t *db, bytes_t value);
int chunk_read(db_t *db, bytes_t payload, bytes_t *ret_value, fault_t *fault);
