/* What the worker asks of a zygote: the modules to import, and what each of its cells may use. Jobs
 * can share a zygote only if their profiles are equal. slot/zygote.c passes a profile to
 * reflex-cell as arguments. */
#pragma once
#include "worker/channel.h"

typedef struct {
    const char *modules; /* The modules to preload, separated by spaces. */
    network_t network;
    bool main_memory;
    const char *runtime_folder;      /* A folder of installed packages, or NULL. */
    const char *binaries;            /* Paths of programs, separated by colons; or NULL. */
    bool toolchains;                 /* The cells may start any of the host's programs. */
    int64_t files_mb, processes_max; /* 0 leaves each to the worker's settings. */
    bool splits;                     /* The zygote builds a cell only at each zygote_split(). */
    bool on_disk; /* Its cells have an overlay on the worker's disk (cell/overlay.h). */
} profile_t;
