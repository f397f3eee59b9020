#include "worker/cell/overlay.h"

#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/file.h"

#define TREE_FOLDER SOURCE_FOLDER "/tree"
#define WRITTEN_FOLDER SOURCE_FOLDER "/written"
#define PRIVATE_FLAGS (MS_NOSUID | MS_NODEV)
#define FILES_OF DISK_KEPT "/" DISK_ID "/" DISK_FILES

/* Init shares the zygote's memory, so these paths are kept on its stack. */
typedef struct {
    char text[512];
} text_t;

PRINTF(1) static text_t text_of(const char *format, ...)
{
    text_t made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof(made.text), format, arguments);
    va_end(arguments);
    return made;
}

int overlay_detach_disk(const cell_profile_t *profile, fault_t *fault)
{
    int fd = open_tree(AT_FDCWD, profile->disk_folder, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    return fd < 0 ? fault_errno(fault, "cannot bind %s", profile->disk_folder) : fd;
}

int overlay_attach_disk(int detached_fd, fault_t *fault)
{
    return move_mount(detached_fd, "", AT_FDCWD, SOURCE_FOLDER, MOVE_MOUNT_F_EMPTY_PATH) < 0
               ? fault_errno(fault, "cannot mount the worker's folder")
               : 0;
}

int overlay_open_disk(fault_t *fault)
{
    int fd = open(SOURCE_FOLDER, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? fault_errno(fault, "cannot open the worker's folder") : fd;
}

static int bind_folder(const char *source, const char *target, unsigned long flags, fault_t *fault)
{
    if (mount(source, target, NULL, MS_BIND, NULL) < 0 ||
        mount(NULL, target, NULL, MS_REMOUNT | MS_BIND | PRIVATE_FLAGS | flags, NULL) < 0)
        return fault_errno(fault, "cannot mount %s", target);
    return 0;
}

/* A tree that is kept as its changes to another is an overlay of its own. In one overlay with the
 * layer, a file that the changes remove would hide the layer's file of the same name too. */
static int mount_tree(const overlay_t *overlay, fault_t *fault)
{
    if (!overlay->tree)
        return 0;
    if (!overlay->tree_changes)
        return bind_folder(text_of(FILES_OF, overlay->tree).text, TREE_FOLDER, MS_RDONLY, fault);
    text_t options = text_of(OVERLAY_UNPRIVILEGED ",lowerdir=" FILES_OF ":" FILES_OF,
                             overlay->tree_changes, overlay->tree);
    return mount("tree", TREE_FOLDER, "overlay", PRIVATE_FLAGS | MS_RDONLY, options.text) < 0
               ? fault_errno(fault, "cannot mount the tree's overlay")
               : 0;
}

static text_t next_lower(uint64_t id)
{
    return id ? text_of(":" FILES_OF, id) : (text_t){""};
}

/* With `volatile` the kernel does not sync the whole disk when the cell ends. With `xino` every
 * file is on one device, although the tree's overlay is another file system than the layer's. */
static int mount_sandbox(const overlay_t *overlay, const char *job, fault_t *fault)
{
    text_t options =
        text_of(OVERLAY_UNPRIVILEGED ",volatile%s,upperdir=%s/" DISK_UPPER ",workdir=%s/" DISK_WORK
                                     ",lowerdir=" TREE_FOLDER "%s%s",
                overlay->tree_changes ? ",xino=on" : "", job, job, next_lower(overlay->caches).text,
                next_lower(overlay->layer).text);
    return mount("sandbox", "/sandbox", "overlay", PRIVATE_FLAGS, options.text) < 0
               ? fault_errno(fault, "cannot mount an overlay")
               : 0;
}

int overlay_mount(int disk_fd, const overlay_t *overlay, fault_t *fault)
{
    text_t job = text_of(DISK_JOBS "/" DISK_ID, overlay->job);
    text_t upper = text_of("%s/" DISK_UPPER, job.text);
    if (fchdir(disk_fd) < 0 || mkdir(TREE_FOLDER, 0755) < 0 || mkdir(WRITTEN_FOLDER, 0755) < 0)
        return fault_errno(fault, "cannot prepare the cell's mounts");
    /* An overlay needs a lower folder. Without a tree, that is an empty one on the same disk. */
    if (!overlay->tree) {
        text_t empty = text_of("%s/empty", job.text);
        if (mkdir(empty.text, 0755) < 0)
            return fault_errno(fault, "cannot prepare the cell's mounts");
        if (bind_folder(empty.text, TREE_FOLDER, MS_RDONLY, fault) < 0)
            return fault_code(fault);
    }
    if (mount_tree(overlay, fault) < 0 || mount_sandbox(overlay, job.text, fault) < 0 ||
        bind_folder(upper.text, WRITTEN_FOLDER, MS_RDONLY, fault) < 0 ||
        bind_folder(text_of("%s/" DISK_TMP, job.text).text, "/tmp", 0, fault) < 0)
        return fault_code(fault);
    return chdir("/sandbox") < 0 ? fault_errno(fault, "cannot enter /sandbox") : 0;
}
