/* Puts the files of a job in a repository on the worker's disk. The cell then has these mounts:
 *
 *     /sandbox          an overlay. From the top: what the job writes, its tree, its build caches
 *                       and its layer
 *     /tmp              an ordinary folder
 *     /reflex/tree      the tree alone, read-only
 *     /reflex/written   what the job has written in /sandbox, read-only
 *
 * The zygote mounts the worker's whole folder at SOURCE_FOLDER, which every cell's own file system
 * covers. Init opens the folder before it covers it, and closes it before it forks the job process.
 * So a job has no path and no descriptor that leads to any other part of it. */
#pragma once
#include "worker/cell/profile.h"

/* Without privilege an overlay can mark files only with user.* attributes, and keeps no index. */
#define OVERLAY_UNPRIVILEGED "userxattr,index=off"

/* The zygote calls the first before it builds its root, and passes the descriptor that it returns
 * to the second afterwards. */
int overlay_detach_disk(const cell_profile_t *profile, fault_t *fault);
int overlay_attach_disk(int detached_fd, fault_t *fault);

/* Init calls the first before mounts_enter_cell(), and passes the descriptor that it returns to the
 * second afterwards. The second changes to the new /sandbox. */
int overlay_open_disk(fault_t *fault);
int overlay_mount(int disk_fd, const overlay_t *overlay, fault_t *fault);
