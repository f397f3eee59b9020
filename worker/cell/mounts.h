/* The file system that a cell sees: a read-only root that the zygote builds once, and a small
 * writable part that each cell's init mounts afresh. */
#pragma once
#include "worker/cell/profile.h"

/* Replaces the zygote's root with one that holds only Python, libraries and what is granted. */
int mounts_build_root(const cell_profile_t *profile, fault_t *fault);
/* Mounts a cell's own /proc and its one writable file system, and changes to /sandbox. */
int mounts_enter_cell(const cell_profile_t *profile, fault_t *fault);
/* Returns the path of the dynamic loader, which every granted program needs in order to start. */
const char *mounts_loader(void);
