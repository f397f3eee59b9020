/* What a worker knows of its host. main.c fills it in before any thread starts, and from then on
 * every thread reads it and none changes it. */
#pragma once
#include "worker/cache.h"
#include "worker/cgroup.h"
#include "worker/disk/disk_cache.h"
#include "worker/offers.h"

typedef struct {
    const settings_t *settings;
    cgroup_t *cgroup; /* NULL if the worker has no cgroup to manage. */
    int kills_fd;     /* If `cgroup` is NULL, this is from cgroup_open_own_kills(). */
    int program_fd;   /* The program reflex-cell. */
    offers_t offers;
    cache_t *cache; /* The cache does change, and has its own lock. */
    /* These have their own locks too. If they are NULL, `no_disk` says why. */
    work_folder_t *work_folder;
    disk_cache_t *disk_cache;
    fault_t no_disk;
} host_t;
