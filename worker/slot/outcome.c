#include "worker/slot/outcome.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/json_scan.h"

#define TOO_DEEP "nested more than %" PRId64 " levels deep; flatten it, or raise REFLEX_JSON_DEPTH"

bytes_t outcome_check_inputs(const terms_t *terms, bytes_t inputs, report_t *report)
{
    if (!inputs.data)
        return inputs;
    json_scan_t scan = {inputs, (int)terms->settings->json_depth};
    bytes_t value = BYTES_NONE;
    int r = json_scan_whole(&scan, &value);
    if (r == -E2BIG)
        report_overrule(report, OUTCOME_REFUSED, ERROR_LIMIT_EXCEEDED, "the input is " TOO_DEEP,
                        terms->settings->json_depth);
    else if (r < 0)
        report_overrule(report, OUTCOME_REFUSED, ERROR_INPUT_MISMATCH,
                        "the inputs are not JSON: %s at byte %zu", scan.problem, scan.offset);
    else if (!terms->is_script && !strchr("{[n", value.data[0]))
        report_overrule(report, OUTCOME_REFUSED, ERROR_INPUT_MISMATCH,
                        "the inputs must be a JSON object (keyword arguments) or an array "
                        "(positional ones); to pass one value, put it in [brackets]");
    return value;
}

static void judge_signal(int signal_number, report_t *report)
{
    const char *name = sigabbrev_np(signal_number);
    if (signal_number == SIGSYS)
        report_overrule(report, OUTCOME_VIOLATION, "Violation",
                        "the sandbox blocks system calls of another architecture");
    else if (name)
        report_overrule(report, OUTCOME_CRASHED, "Signal", "died of SIG%s (%s)", name,
                        sigdescr_np(signal_number));
    else
        report_overrule(report, OUTCOME_CRASHED, "Signal", "died of signal %d", signal_number);
}

static void judge_exit(const terms_t *terms, int status, report_t *report)
{
    if (terms->is_script && status == 0)
        report->outcome = OUTCOME_OK;
    else
        report_overrule(report, OUTCOME_ERROR, "SystemExit", "exited with status %d%s", status,
                        terms->is_script ? "" : " before run returned");
}

static void judge_output(const terms_t *terms, report_t *report)
{
    json_scan_t scan = {buffer_bytes(&report->output), (int)terms->settings->json_depth};
    int r = terms->is_script ? 0 : json_scan_whole(&scan, NULL);
    if (r == -E2BIG)
        report_overrule(report, OUTCOME_ERROR, ERROR_LIMIT_EXCEEDED, "the output is " TOO_DEEP,
                        terms->settings->json_depth);
    else if (r < 0 ||
             (report->output.data && memchr(report->output.data, '\n', report->output.size)))
        report_overrule(report, OUTCOME_ERROR, "ChannelError",
                        "the output is not one line of JSON");
}

/* The job process warns of every blocked act, since it cannot know yet whether it will be caught.
 */
static void drop_warning_that_became_the_error(report_t *report)
{
    size_t kept = 0;
    for (size_t i = 0; i < report->warning_count; i++) {
        if (bytes_equal(buffer_bytes(&report->warnings[i]), buffer_bytes(&report->error_message)))
            buffer_free(&report->warnings[i]);
        else
            report->warnings[kept++] = report->warnings[i];
    }
    for (; report->warning_count > kept; report->warning_count--)
        report->warnings[report->warning_count - 1] = (buffer_t){0};
}

/* Without a cgroup, the kernel does not say whose process it killed for memory. So any failure
 * meanwhile may be the host's doing. */
static void blame_host(const terms_t *terms, const control_t *ended, report_t *report)
{
    bool may_have_failed = report->outcome != OUTCOME_OK || terms->runs_tests;
    if (ended->host_lacked_memory && may_have_failed && ended->ending != ENDING_MEMORY)
        report_overrule(report, OUTCOME_LOST, "FleetFault", HOST_LACKED_MEMORY);
    else if (ended->ending == ENDING_KILLED_OUTSIDE)
        report_overrule(report, OUTCOME_LOST, "FleetFault",
                        "something on its host killed it, perhaps for want of memory");
    else if (ended->ending == ENDING_STARVED)
        report_overrule(report, OUTCOME_LOST, "FleetFault",
                        "its host was so busy that it waited %.0f s for a core; give the host less "
                        "to do, or fewer slots",
                        (double)ended->core_wait_us / 1e6);
}

void outcome_decide(const terms_t *terms, const control_t *ended, report_t *report)
{
    if (report->oversized_output_bytes)
        report_overrule(report, OUTCOME_ERROR, ERROR_LIMIT_EXCEEDED,
                        "%" PRId64 " bytes of output is more than the limit of %" PRId64
                        " MiB; save it as a file in /sandbox, or raise REFLEX_OUTPUT_MB",
                        report->oversized_output_bytes, report->output_bytes_max / MIB);
    else if (ended->ending == ENDING_MEMORY)
        report_overrule(
            report, OUTCOME_MEMORY, "MemoryLimit",
            "used more than its %" PRId64 " MiB of memory; to allow more, %s", terms->memory_mb,
            terms->in_repository ? "raise the bot's memory_mb, or give `reflex ci` --memory"
                                 : "set limits = {\"memory_mb\": ...} in the file");
    else if (ended->ending == ENDING_TIMEOUT)
        report_overrule(
            report, OUTCOME_TIMEOUT, "TimeLimit", "ran longer than its %.10g s; to allow more, %s",
            (double)terms->timeout_ms / 1000,
            terms->is_setup ? "raise the worker's REFLEX_SETUP_TIMEOUT_S"
            : terms->in_repository
                ? "raise the bot's timeout_s, or give `reflex ci` --timeout"
                : "set limits = {\"timeout_s\": ...} in the file, or give a run --timeout");
    else if (report->garbled)
        report_overrule(report, OUTCOME_ERROR, "ChannelError",
                        "wrote to the descriptor that carries its result");
    else if (WIFSIGNALED(ended->wait_status))
        judge_signal(WTERMSIG(ended->wait_status), report);
    else if (report->outcome == OUTCOME_NONE)
        judge_exit(terms, WEXITSTATUS(ended->wait_status), report);
    else if (report->outcome == OUTCOME_OK)
        judge_output(terms, report);
    blame_host(terms, ended, report);

    if (report->outcome != OUTCOME_OK || terms->is_script)
        buffer_free(&report->output);
    if (report->outcome == OUTCOME_VIOLATION)
        drop_warning_that_became_the_error(report);
}

void outcome_judge_disk(const terms_t *terms, disk_use_t use, report_t *report)
{
    if (use == DISK_PAST_LIMIT)
        report_overrule(report, OUTCOME_ERROR, ERROR_LIMIT_EXCEEDED,
                        "wrote more than its %" PRId64
                        " MiB of files; to allow more, raise the worker's REFLEX_JOB_DISK_MB",
                        terms->settings->job_disk_mb);
    else if (use == DISK_FULL)
        report_overrule(report, OUTCOME_LOST, "FleetFault", DISK_FULL_TEXT);
}
