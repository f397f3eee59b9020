#include "broker/ops/placement.h"

#include "base/labels.h"

/* A lane is a token's queued jobs that have the same needs. Choosing jobs for a worker takes a step
 * for each lane, so their number is bounded. */
#define LANES_MAX 64

int placement_read(call_t *call, bytes_t *ret_needs)
{
    CLEANUP(buffer_free) buffer_t needs = {0};
    if (labels_add_list(&needs, call_words(call, "labels"), &call->fault) < 0)
        return fault_code(&call->fault);
    row_t found = {0};
    if (needs.data)
        found =
            db_query(call->db, queue_place, value_number(call->token_id), value_string(needs.data));
    if (row_number(found, "other_lanes") >= LANES_MAX)
        return fault_set(&call->fault, -E2BIG,
                         "this token's queued jobs already ask for %d different sets of labels; "
                         "let some finish, or cancel them",
                         LANES_MAX);
    pack_bool(&call->reply, "unplaced", row_number(found, "unplaced"));
    *ret_needs = bytes_of(needs.data ? db_format(call->db, "%s", needs.data) : NULL);
    return 0;
}
