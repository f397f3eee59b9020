/* Arranges a zygote's memory so that its cells take fewer page faults, which are most of what a
 * short run costs. Nothing here is needed for a correct result, so a failure is ignored. */
#pragma once

/* The zygote calls this once, after its imports. */
void pages_prepare_for_forks(void);
