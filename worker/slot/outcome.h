/* Decides a job's outcome. That is what the cell claims, unless what init and the slot saw from
 * outside says otherwise. slot/attempt.c calls these pure functions. */
#pragma once
#include "base/settings.h"
#include "worker/disk/job_folder.h"
#include "worker/slot/report.h"

#define HOST_LACKED_MEMORY "its host ran out of memory; give it more, or fewer slots"

/* What the outcome depends on, of the job and the settings. */
typedef struct {
    const settings_t *settings;
    bool is_script;
    int64_t timeout_ms;
    int64_t memory_mb;
    bool in_repository;
    bool runs_tests; /* The job is `ok` whether or not its tests pass. */
    bool is_setup;   /* The cell unpacks a tree or builds a layer, under that time limit. */
} terms_t;

/* Checks a job's inputs before a cell is spent on them, and returns them without the space around
 * them. If they will not do, `report` gets the outcome `refused`. */
bytes_t outcome_check_inputs(const terms_t *terms, bytes_t inputs, report_t *report);

/* Leaves `report` with its final outcome, and with an output only if that is `ok`. The outcome is
 * `lost` if the host is to blame. */
void outcome_decide(const terms_t *terms, const control_t *ended, report_t *report);
/* Overrules that outcome if a cell on disk wrote too much, or found the disk full. */
void outcome_judge_disk(const terms_t *terms, disk_use_t use, report_t *report);
