/* Gives a box a root that it can write in. The box's processes see these mounts:
 *
 *     /       an overlay of the zygote's root
 *     /usr    an overlay of the host's /usr
 *     others  each of the cell's own mounts, such as /tmp and /proc, bound at the same path
 *
 * What the box writes goes to the cell's one tmpfs, so the limits on files and memory count it.
 *
 * Only the job process changes to this root. Init keeps the read-only one, so nothing that a box
 * writes can change what a path means to init.
 *
 * A folder of the host's has an owner whom the cell does not know, so an overlay would refuse to
 * write in it. But a merged folder has the owner of its topmost layer. So the zygote makes a
 * *skeleton*: empty folders with the names of those in /usr, which lie on top of them. */
#pragma once
#include "base/fault.h"

/* The zygote calls this once it has built its root. It leaves the lower layers at SOURCE_FOLDER,
 * which every cell's own file system covers. */
int box_root_prepare(fault_t *fault);
/* Init calls this after mounts_enter_cell(), with a descriptor of SOURCE_FOLDER from before. */
int box_root_mount(int layers_fd, fault_t *fault);
/* The job process calls this while it still has its capabilities. */
int box_root_enter(fault_t *fault);
