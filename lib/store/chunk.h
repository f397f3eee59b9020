/* The chunks of blobs, in the database. */
#pragma once
#include "base/payload.h"
#include "store/db.h"

chunk_store_t chunk_store(db_t *db);
