/* Reads what it takes to order sealed runs of a version (rules/sealed.h). */
#pragma once
#include "rules/sealed.h"
#include "store/db.h"

/* A version that lacks anything gets the mocks of the environment that it was judged in. The result
 * lasts as long as the unit. */
int sealed_load(db_t *db, int64_t version_id, sealed_version_t *ret_version, fault_t *fault);
