/* The seccomp filter, which lists the system calls that a zygote and its cells may make. Any other
 * call fails with EPERM.
 *
 * Among those left out are ptrace, unshare, setns, bpf, io_uring, userfaultfd, perf_event_open, the
 * keyrings and, unless the profile grants programs, execve. */
#pragma once
#include "worker/cell/profile.h"

/* The zygote compiles the filter once, into a BPF program. */
int filter_compile(const cell_profile_t *profile, buffer_t *program, fault_t *fault);
/* A zygote of jobs loads the program itself. For boxes and services, each cell's init does. */
int filter_load(bytes_t program, fault_t *fault);
