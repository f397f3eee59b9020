#include "broker/ops/redact.h"

#include "rules/access.h"

row_t redact_columns(const call_t *call, row_t first, const char *const *columns)
{
    ROWS_EACH (row, first) {
        if (access_may_read(call->role, row_number(row, "_was_promoted"),
                            row_number(row, "_sent_it")))
            continue;
        for (const char *const *column = columns; *column; column++)
            row_clear(row, *column);
    }
    return first;
}
