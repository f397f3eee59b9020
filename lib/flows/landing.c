#include "flows/landing.h"

#include "store/ending.h"

void landing_start_over(db_t *db, int64_t id)
{
    row_t forgotten = db_query(db, landing_forget, value_number(id));
    if (row_bytes(forgotten, "unwanted").data)
        ending_cancel(db, row_value(forgotten, "unwanted"));
}

const flow_type_t landing_flow = {"landing"};
