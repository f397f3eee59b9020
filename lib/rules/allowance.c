#include "rules/allowance.h"

static int64_t choose(int64_t requested, int64_t declared, int64_t standard, bool is_suite)
{
    if (requested > 0)
        return requested;
    return declared > 0 && !is_suite ? declared : MAX(declared, standard);
}

int allowance_decide(const settings_t *settings, allowance_t requested, allowance_t declared,
                     bool is_suite, allowance_t *ret_allowance, fault_t *fault)
{
    allowance_t chosen = {
        choose(requested.timeout_ms, declared.timeout_ms, settings->timeout_s * 1000, is_suite),
        choose(requested.memory_mb, declared.memory_mb, settings->memory_mb, is_suite),
    };
    if (chosen.timeout_ms > settings->timeout_max_s * 1000)
        return fault_set(fault, -E2BIG,
                         "a time limit of %.10g s is more than the %" PRId64
                         " s that this fleet allows; ask for less, or raise REFLEX_TIMEOUT_MAX_S",
                         (double)chosen.timeout_ms / 1000, settings->timeout_max_s);
    if (chosen.memory_mb > settings->memory_max_mb)
        return fault_set(fault, -E2BIG,
                         "a memory limit of %" PRId64 " MiB is more than the %" PRId64
                         " MiB that this fleet allows; ask for less, or raise REFLEX_MEMORY_MAX_MB",
                         chosen.memory_mb, settings->memory_max_mb);
    *ret_allowance = chosen;
    return 0;
}

static int check_size(const char *what, int64_t size, int64_t limit_mb, const char *setting,
                      fault_t *fault)
{
    if (size <= limit_mb * MIB)
        return 0;
    return fault_set(fault, -E2BIG,
                     "%" PRId64 " bytes of %s is more than the limit of %" PRId64
                     " MiB; send less, or raise %s",
                     size, what, limit_mb, setting);
}

int allowance_check_sizes(const settings_t *settings, int64_t source_bytes, int64_t inputs_bytes,
                          fault_t *fault)
{
    int r = check_size("source", source_bytes, settings->source_mb, "REFLEX_SOURCE_MB", fault);
    return r < 0
               ? r
               : check_size("inputs", inputs_bytes, settings->inputs_mb, "REFLEX_INPUTS_MB", fault);
}
