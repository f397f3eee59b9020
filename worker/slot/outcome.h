/* A job's outcome: what the cell claims, unless what was seen from outside says otherwise. Pure. */
#pragma once
#include "base/settings.h"
#include "worker/slot/report.h"

#define HOST_LACKED_MEMORY "its host ran out of memory; give it more, or fewer slots"

typedef struct {
    const settings_t *settings;
    bool is_script;
    int64_t timeout_ms;
    int64_t memory_mb;
    bool in_repository;
    bool runs_tests; /* it is `ok` whether or not they pass */
} terms_t;

/* Before a cell is spent on them. Returns the inputs without the space around them; if they will
 * not do, `report` has the outcome `refused`. */
bytes_t outcome_check_inputs(const terms_t *terms, bytes_t inputs, report_t *report);

/* Leaves `report` with its final outcome, and with an output only if that is `ok`. The outcome is
 * `lost` if the host is to blame. */
void outcome_decide(const terms_t *terms, const control_t *ended, report_t *report);
