#include "worker/cell/box_root.h"

#include <dirent.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/file.h"
#include "worker/cell/overlay.h"
#include "worker/cell/proc.h"

/* These are in the zygote's SOURCE_FOLDER. */
#define LOWER_ROOT "root"
#define LOWER_USR "usr"
#define SKELETON "skeleton"
/* These are in the cell's. */
#define BOX_ROOT SOURCE_FOLDER "/.root"
#define WRITTEN SOURCE_FOLDER "/.written"

/* The skeleton has this many levels below /usr, and as many below /usr/local. That takes in the
 * folders where programs, packages and fonts are installed. To walk all of /usr takes seconds. */
#define SKELETON_LEVELS 3

/* Programs expect these folders, though nothing is mounted there. */
static const char *const usual_folders[] = {
    "/mnt/", "/opt/", "/root/", "/run/", "/srv/", "/var/cache/", "/var/lib/", "/var/log/",
};

/* These are bound whole and read-only, with the mounts beneath them. Landlock lets a box write
 * beneath its root, so it does not guard them as it does in other cells. */
static const char *const read_only_folders[] = {"/proc", "/sys", SUPPORT_FOLDER};

/* A folder that the worker's user cannot list is left out. */
static int copy_folders(const char *path, int levels, fault_t *fault)
{
    if (access(path, R_OK | X_OK) < 0)
        return 0;
    CLEANUP(memory_free) char *copy = string_format(SOURCE_FOLDER "/" SKELETON "%s", path);
    if (mkdir(copy, 0755) < 0)
        return fault_errno(fault, "cannot make %s", copy);
    if (string_is(path, "/usr/local"))
        levels = SKELETON_LEVELS;
    CLEANUP(proc_list_close) DIR *entries = levels > 0 ? opendir(path) : NULL;
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
            continue;
        CLEANUP(memory_free) char *below = string_format("%s/%s", path, entry->d_name);
        if (copy_folders(below, levels - 1, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

/* The lower layers are bound without the mounts beneath them. That is possible only here: to a
 * box's own user namespace, the zygote's mounts are locked together. */
int box_root_prepare(fault_t *fault)
{
    if (mount("layers", SOURCE_FOLDER, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0 ||
        mkdir(SOURCE_FOLDER "/" SKELETON, 0755) < 0 ||
        mkdir(SOURCE_FOLDER "/" LOWER_ROOT, 0755) < 0 ||
        mkdir(SOURCE_FOLDER "/" LOWER_USR, 0755) < 0 ||
        mount("/", SOURCE_FOLDER "/" LOWER_ROOT, NULL, MS_BIND, NULL) < 0)
        return fault_errno(fault, "cannot prepare the layers of boxes");
    /* The kernel refuses this if the host has mounts beneath /usr, which it would uncover. Without
     * that layer, /usr gets no overlay. */
    if (mount("/usr", SOURCE_FOLDER "/" LOWER_USR, NULL, MS_BIND, NULL) < 0)
        return rmdir(SOURCE_FOLDER "/" LOWER_USR) < 0 ? fault_errno(fault, "cannot bind /usr") : 0;
    return copy_folders("/usr", SKELETON_LEVELS, fault);
}

static int mount_overlay(const char *name, const char *lower, const char *target, fault_t *fault)
{
    CLEANUP(memory_free) char *upper = string_format(WRITTEN "/%s/upper/", name);
    CLEANUP(memory_free) char *work = string_format(WRITTEN "/%s/work/", name);
    CLEANUP(memory_free)
    char *options = string_format(OVERLAY_UNPRIVILEGED ",lowerdir=%s,upperdir=%s,workdir=%s", lower,
                                  upper, work);
    if (file_make_parents(AT_FDCWD, upper, fault) < 0 ||
        file_make_parents(AT_FDCWD, work, fault) < 0)
        return fault_code(fault);
    return mount(name, target, "overlay", MS_NOSUID | MS_NODEV, options) < 0
               ? fault_errno(fault, "cannot mount the box's overlay")
               : 0;
}

static bool is_within(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || !path[size]);
}

/* `paths` has a NUL after each path. */
static bool is_within_any(const char *path, const buffer_t *paths)
{
    for (bytes_t rest = buffer_bytes(paths), each; bytes_split(&rest, '\0', &each);)
        if (is_within(path, each.data))
            return true;
    return false;
}

static int list_mounts(buffer_t *paths, fault_t *fault)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return fault_errno(fault, "cannot list the cell's mounts");
    for (const struct mntent *entry; (entry = getmntent(table));)
        if (!string_is(entry->mnt_dir, "/") && !is_within(entry->mnt_dir, SOURCE_FOLDER))
            buffer_append(paths, entry->mnt_dir, strlen(entry->mnt_dir) + 1);
    endmntent(table);
    return 0;
}

/* Has `path` show the box what it shows init, and adds it to `bound`. */
static int bind_again(const char *path, bool is_read_only, buffer_t *bound, fault_t *fault)
{
    CLEANUP(memory_free) char *target = string_format(BOX_ROOT "%s", path);
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    if (mount(path, target, NULL, MS_BIND | MS_REC, NULL) < 0 ||
        (is_read_only &&
         mount_setattr(AT_FDCWD, target, AT_RECURSIVE, &read_only, sizeof(read_only)) < 0))
        return fault_errno(fault, "cannot bind %s in the box", path);
    buffer_append(bound, path, strlen(path) + 1);
    return 0;
}

/* The overlay of /usr stands in for the folders that are mounted there. A file that is mounted
 * there covers a private one, and must do so in the box too. */
static int bind_mounts(const buffer_t *paths, bool has_usr_overlay, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t bound = {0};
    if (bind_again("/dev", false, &bound, fault) < 0)
        return fault_code(fault);
    for (size_t i = 0; i < ARRAY_LEN(read_only_folders); i++)
        if (bind_again(read_only_folders[i], true, &bound, fault) < 0)
            return fault_code(fault);
    if (!has_usr_overlay && bind_again("/usr", false, &bound, fault) < 0)
        return fault_code(fault);
    for (bytes_t rest = buffer_bytes(paths), path; bytes_split(&rest, '\0', &path);) {
        struct stat status;
        if (is_within_any(path.data, &bound) || stat(path.data, &status) < 0 ||
            (S_ISDIR(status.st_mode) && is_within(path.data, "/usr")))
            continue;
        if (bind_again(path.data, false, &bound, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

int box_root_mount(int layers_fd, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t paths = {0};
    if (fchdir(layers_fd) < 0 || mkdir(BOX_ROOT, 0755) < 0)
        return fault_errno(fault, "cannot prepare the box's root");
    if (list_mounts(&paths, fault) < 0 || mount_overlay("root", LOWER_ROOT, BOX_ROOT, fault) < 0)
        return fault_code(fault);
    for (size_t i = 0; i < ARRAY_LEN(usual_folders); i++) {
        CLEANUP(memory_free) char *path = string_format(BOX_ROOT "%s", usual_folders[i]);
        if (file_make_parents(AT_FDCWD, path, fault) < 0)
            return fault_code(fault);
    }
    /* On a host whose /usr cannot be a lower layer, a box has it read-only. */
    bool has_usr_overlay =
        mount_overlay("usr", SKELETON "/usr:" LOWER_USR, BOX_ROOT "/usr", fault) == 0;
    if (bind_mounts(&paths, has_usr_overlay, fault) < 0)
        return fault_code(fault);
    return chdir("/sandbox") < 0 ? fault_errno(fault, "cannot enter /sandbox") : 0;
}

int box_root_enter(fault_t *fault)
{
    return chroot(BOX_ROOT) < 0 || chdir("/sandbox") < 0
               ? fault_errno(fault, "cannot enter the box's root")
               : 0;
}
