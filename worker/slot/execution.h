/* The slot's loop while a cell runs. It sends the job, reads the logs and the report, answers calls
 * of the model, and kills the cell if the job is revoked or writes too much. */
#pragma once
#include "worker/disk/job_folder.h"
#include "worker/grants/model_proxy.h"
#include "worker/slot/logs.h"
#include "worker/slot/report.h"
#include "worker/slot/zygote.h"

typedef struct {
    cell_t *cell;
    int64_t timeout_ms;
    int revoked_fd;
    logs_t *logs; /* standard output, then standard error */
    report_t *report;
    model_proxy_t *model_proxy;
    job_folder_t *folder; /* NULL unless the cell is on disk. */
    bool is_all_stderr;   /* Its standard output is logged as standard error. */
} execution_t;

/* Sends the job, and reads the cell's logs and report until every process in it is dead. */
int execution_run(const execution_t *self, bytes_t job, control_t *ret_ended, fault_t *fault);
