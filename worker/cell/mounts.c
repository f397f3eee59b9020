#include "worker/cell/mounts.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/embedded.h"
#include "base/file.h"
#include "worker/cell/machine.h"

#define INODES_MAX 4096
/* A cell with toolchains may have one inode for each page that it may fill. */
#define INODES_A_MIB 256
/* The job's own source shares the file system. */
#define SOURCE_ALLOWANCE_KIB 64
#define PRIVATE_FLAGS (MS_NOSUID | MS_NODEV)

extern const embedded_t python_files[], bytecode_files[];

/* This is all that a plain cell sees of the host, and a path that the host lacks is left out.
 * Folders of programs are not here, because the dynamic loader would run any program that can be
 * read. Each mount is copied for every cell, so the list is kept short. */
static const char *const runtime[] = {
    ("/usr/lib/" PYTHON_NAME),
    "/usr/lib/python3",
    ("/usr/local/lib/" PYTHON_NAME),
    ("/usr/lib/" MULTIARCH),
    "/usr/lib/locale",
    "/usr/share",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/dev/null",
    "/dev/zero",
    "/dev/urandom",
};

static const char *const for_network[] = {"/dev/net/tun", "/etc/ssl/certs", "/usr/lib/ssl"};

/* Programs in /usr expect these files. They are glob patterns. The worker starts a zygote in a new
 * session, so /dev/tty leads to no terminal but one that the cell has made. */
static const char *const for_toolchains[] = {
    "/dev/full",          "/dev/tty",        "/etc/debian_version", "/etc/fonts",
    "/etc/fpc*.cfg",      "/etc/gnucobol",   "/etc/java-*",         "/etc/maven/logging",
    "/etc/maven/m2.conf", "/etc/mime.types", "/etc/os-release",     "/etc/protocols",
    "/etc/services",      "/etc/shells",     "/etc/ssl/certs",
};

/* Among the files that a cell would see, these name the host's mirrors and proxies, and may hold
 * their passwords. Each is covered with an empty one. They are glob patterns, which are tried at
 * the root and in each folder of toolchains. */
#define NO_SETTINGS SUPPORT_FOLDER "/empty"
#define NO_MAVEN_SETTINGS "/etc/maven/settings.xml"
static const struct {
    const char *pattern, *cover;
} private_files[] = {
    {"{,local/}{etc/npmrc,pip.conf,.condarc}", NO_SETTINGS},
    {"{etc/java-*,conf}/{net.properties,management/jmxremote.password}", NO_SETTINGS},
    {"conf/settings.xml", NO_MAVEN_SETTINGS},
};

/* Debian's matplotlib does not start without this. It is copied, which spares each cell a mount. */
#define MATPLOTLIB_SETTINGS "/etc/matplotlibrc"

static const struct {
    const char *path, *target;
    bool only_with_toolchains;
} links[] = {
    {"lib64", "usr/lib64", true},
    {"sbin", "usr/sbin", true},
    {("etc/" PYTHON_NAME "/sitecustomize.py"), (SUPPORT_FOLDER "/reflex_site.py"), true},
    {"fleet/bin/python", "/usr/bin/python3", true},
    {"dev/ptmx", "pts/ptmx", true},
    {"etc/localtime", "/usr/share/zoneinfo/Etc/UTC", true},
    {"etc/mtab", "/proc/self/mounts", true},
    {"lib", "usr/lib"},
    {"bin", "usr/bin"},
    {"dev/random", "urandom"},
    {"dev/fd", "/proc/self/fd"},
    {"dev/stdin", "/proc/self/fd/0"},
    {"dev/stdout", "/proc/self/fd/1"},
    {"dev/stderr", "/proc/self/fd/2"},
};

#define HOSTS "127.0.0.1 localhost cell\n::1 localhost\n"

static const embedded_t settings_files[] = {
    {"passwd", "reflex:x:1000:1000::/tmp:/nonexistent\n"},
    {"group", "reflex:x:1000:\n"},
    {"hosts", HOSTS},
    {0},
};

/* A file of any other user of the host belongs to `nobody` in a cell. */
#define USERS(name, home) \
    "root:x:0:0::/root:/bin/sh\n" name ":x:1000:1000::" home ":/bin/sh\n" \
    "nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n"
#define GROUPS(name) "root:x:0:\n" name ":x:1000:\nnogroup:x:65534:\n"

static const embedded_t repository_settings_files[] = {
    {"passwd", USERS("reflex", "/sandbox/home")},
    {"group", GROUPS("reflex")},
    {"hosts", HOSTS},
    {0},
};

static const embedded_t box_settings_files[] = {
    {"passwd", USERS("user", HOME_FOLDER)},
    {"group", GROUPS("user")},
    {"hosts", HOSTS},
    {0},
};

static const embedded_t toolchain_files[] = {
    {NO_SETTINGS, ""},
    {NO_MAVEN_SETTINGS, "<settings/>\n"},
    {"/etc/hostname", "cell\n"},
    {"/etc/timezone", "Etc/UTC\n"},
    {0},
};

static const embedded_t without_network_files[] = {
    {"nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"},
    {0},
};

static const embedded_t network_files[] = {
    {"nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
    {"resolv.conf", "nameserver " CELL_GATEWAY "\n"},
    {0},
};

/* Folders of the one writable file system, and where each is bound. */
static const struct {
    const char *folder, *target;
} writable[] = {
    {SOURCE_FOLDER "/.sandbox", "/sandbox"},
    {SOURCE_FOLDER "/.tmp", "/tmp"},
    {SOURCE_FOLDER "/.shm", "/dev/shm"},
    {SOURCE_FOLDER "/.home", HOME_FOLDER}, /* This is last, since only a box has it. */
};

static size_t writable_count(const cell_profile_t *profile)
{
    return ARRAY_LEN(writable) - !profile_is_box(profile);
}

/* The new root is the current folder while it is being built. */
static int make_folder(const char *path, fault_t *fault)
{
    CLEANUP(memory_free) char *inside = string_format(".%s/", path);
    return file_make_parents(AT_FDCWD, inside, fault);
}

static int make_file(const char *path, const char *text, fault_t *fault)
{
    int r = file_make_parents(AT_FDCWD, path, fault);
    return r < 0 ? r : file_write(AT_FDCWD, path, O_CREAT, bytes_of(text), fault);
}

static int make_files(const char *folder, const embedded_t *files, fault_t *fault)
{
    for (const embedded_t *file = files; file->path; file++) {
        CLEANUP(memory_free) char *path = string_format(".%s/%s", folder, file->path);
        if (make_file(path, file->text, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

static int make_bytecode(fault_t *fault)
{
    for (const embedded_t *file = bytecode_files; file->path; file++) {
        CLEANUP(memory_free) char *path = string_format("." SUPPORT_FOLDER "/%s", file->path);
        if (file_make_parents(AT_FDCWD, path, fault) < 0 ||
            file_write(AT_FDCWD, path, O_CREAT, (bytes_t){file->text, file->size}, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

static int bind_from_host(const char *path, fault_t *fault)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return 0;
    int r = S_ISDIR(status.st_mode) ? make_folder(path, fault) : make_file(path + 1, "", fault);
    if (r == 0 && mount(path, path + 1, NULL, MS_BIND | MS_REC, NULL) < 0)
        r = fault_errno(fault, "cannot bind %s", path);
    return r;
}

const char *mounts_loader(void)
{
    Dl_info loader = {0};
    dladdr((void *)getauxval(AT_BASE), &loader); /* NOLINT(performance-no-int-to-ptr) */
    return loader.dli_fname;
}

/* A granted file or folder of the host. It may lie under /tmp, which the new root is about to hide,
 * so it is first taken as a detached mount. */
typedef struct {
    int fd;
    char *target;
    bool writable;
} extra_t;

typedef struct {
    extra_t *items;
    size_t count;
} extras_t;

static void extras_free(extras_t *self)
{
    for (size_t i = 0; i < self->count; i++) {
        fd_close(&self->items[i].fd);
        free(self->items[i].target);
    }
    free(self->items);
}

static int detach(extras_t *self, const char *path, const char *target, bool is_writable,
                  fault_t *fault)
{
    if (!path)
        return 0;
    int fd = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    if (fd < 0)
        return fault_errno(fault, "cannot bind %s", path);
    self->items = memory_grow(self->items, self->count, sizeof(extra_t));
    self->items[self->count++] = (extra_t){fd, string_format("%s", target), is_writable};
    return 0;
}

static int detach_extras(extras_t *self, const cell_profile_t *profile, fault_t *fault)
{
    const char *loader = profile->binaries ? mounts_loader() : NULL;
    if (detach(self, profile->memory_folder, MEMORY_FOLDER, true, fault) < 0 ||
        detach(self, profile->runtime_folder, RUNTIME_FOLDER, false, fault) < 0 ||
        detach(self, loader, loader, false, fault) < 0)
        return fault_code(fault);
    for (bytes_t rest = bytes_of(profile->binaries), each; bytes_split(&rest, ':', &each);) {
        CLEANUP(memory_free) char *path = bytes_string(each);
        CLEANUP(memory_free) char *target = string_format(BINARIES_FOLDER "%s", strrchr(path, '/'));
        if (detach(self, path, target, false, fault) < 0)
            return fault_code(fault);
    }
    for (bytes_t rest = bytes_of(profile->toolchains), each; bytes_split(&rest, ':', &each);) {
        CLEANUP(memory_free) char *path = bytes_string(each);
        if (detach(self, path, path, false, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

static int make_places(const extras_t *self, fault_t *fault)
{
    for (const extra_t *extra = self->items; extra && extra < self->items + self->count; extra++) {
        struct stat status;
        if ((fstat(extra->fd, &status) == 0 && S_ISDIR(status.st_mode)
                 ? make_folder(extra->target, fault)
                 : make_file(extra->target + 1, "", fault)) < 0)
            return fault_code(fault);
    }
    return 0;
}

static int attach(const extras_t *self, fault_t *fault)
{
    for (const extra_t *extra = self->items; extra && extra < self->items + self->count; extra++) {
        struct mount_attr limits = {.attr_set =
                                        MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
                                        (extra->writable ? MOUNT_ATTR_NOEXEC : MOUNT_ATTR_RDONLY)};
        if (mount_setattr(extra->fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &limits, sizeof(limits)) <
                0 ||
            move_mount(extra->fd, "", AT_FDCWD, extra->target + 1, MOVE_MOUNT_F_EMPTY_PATH) < 0)
            return fault_errno(fault, "cannot mount %s", extra->target);
    }
    return 0;
}

static int bind_for_toolchains(fault_t *fault)
{
    CLEANUP(globfree) glob_t found = {0};
    for (size_t i = 0; i < ARRAY_LEN(for_toolchains); i++)
        glob(for_toolchains[i], i > 0 ? GLOB_APPEND : 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (bind_from_host(found.gl_pathv[i], fault) < 0)
            return fault_code(fault);
    if (make_folder(SUPPORT_FOLDER "/bin", fault) < 0 || make_folder("/var", fault) < 0 ||
        make_folder("/etc/" PYTHON_NAME, fault) < 0 || make_files("", toolchain_files, fault) < 0)
        return fault_code(fault);
    return machine_describe(fault);
}

/* This follows the change of root, so that a link is followed as it would be in a cell. */
static int cover_private_files(bytes_t folder, fault_t *fault)
{
    for (size_t i = 0; i < ARRAY_LEN(private_files); i++) {
        CLEANUP(memory_free)
        char *pattern = string_format("%.*s/%s", BYTES_FORMAT(folder), private_files[i].pattern);
        CLEANUP(globfree) glob_t found = {0};
        glob(pattern, GLOB_BRACE, NULL, &found);
        for (char **path = found.gl_pathv; path && *path; path++)
            if (mount(private_files[i].cover, *path, NULL, MS_BIND, NULL) < 0 && errno != ENOENT)
                return fault_errno(fault, "cannot cover %s", *path);
    }
    return 0;
}

static int copy_from_host(const char *path, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t text = {0};
    if (file_read(AT_FDCWD, path, MIB, &text, fault) < 0 || !text.data)
        return 0;
    return make_file(path + 1, text.data, fault);
}

/* Debian's Python packages look for the system's authorities in this file. A reflex that names its
 * hosts meets no authority but its proxy's. */
static int link_proxy_certificate(fault_t *fault)
{
    if (make_folder("/etc/ssl/certs", fault) < 0)
        return fault_code(fault);
    return symlink(PROXY_CERTIFICATE, "etc/ssl/certs/ca-certificates.crt") < 0
               ? fault_errno(fault, "cannot link the proxy's certificate")
               : 0;
}

static const embedded_t *settings_files_of(const cell_profile_t *profile)
{
    if (!profile->toolchains)
        return settings_files;
    return profile->is_resident ? box_settings_files : repository_settings_files;
}

static int populate(const cell_profile_t *profile, fault_t *fault)
{
    bool is_external = profile->network == NETWORK_EXTERNAL;
    for (size_t i = 0; is_external && i < ARRAY_LEN(for_network); i++)
        if (bind_from_host(for_network[i], fault) < 0)
            return fault_code(fault);
    for (size_t i = 0; i < ARRAY_LEN(runtime); i++)
        if (bind_from_host(runtime[i], fault) < 0)
            return fault_code(fault);
    /* A shared mapping of /dev/zero would be memory of a size that init is not told. /dev/full
     * reads the same, and cannot be mapped. */
    if (profile->is_sampled && mount("/dev/full", "dev/zero", NULL, MS_BIND, NULL) < 0)
        return fault_errno(fault, "cannot bind /dev/full");
    if (profile->toolchains && bind_for_toolchains(fault) < 0)
        return fault_code(fault);
    if (!profile->toolchains && profile->network == NETWORK_LOOPBACK &&
        link_proxy_certificate(fault) < 0)
        return fault_code(fault);
    for (size_t i = 0; i < ARRAY_LEN(links); i++)
        if ((profile->toolchains || !links[i].only_with_toolchains) &&
            symlink(links[i].target, links[i].path) < 0)
            return fault_errno(fault, "cannot link %s", links[i].path);
    /* A box has no environment, and may want this name for a folder of its own. */
    if (!profile_is_box(profile) && symlink(ENVIRONMENT_FOLDER "/data", "data") < 0)
        return fault_errno(fault, "cannot link data");
    for (size_t i = 0; i < writable_count(profile); i++)
        if (make_folder(writable[i].target, fault) < 0)
            return fault_code(fault);
    if (make_folder(SOURCE_FOLDER, fault) < 0 || make_folder("/proc", fault) < 0 ||
        make_files("/etc", settings_files_of(profile), fault) < 0 ||
        copy_from_host(MATPLOTLIB_SETTINGS, fault) < 0 ||
        make_files("/etc", is_external ? network_files : without_network_files, fault) < 0)
        return fault_code(fault);
    return make_files(SUPPORT_FOLDER, python_files, fault) < 0 ? fault_code(fault)
                                                               : make_bytecode(fault);
}

int mounts_build_root(const cell_profile_t *profile, fault_t *fault)
{
    umask(022);
    CLEANUP(extras_free) extras_t extras = {0};
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return fault_errno(fault, "cannot make the mounts private");
    if (detach_extras(&extras, profile, fault) < 0)
        return fault_code(fault);
    if (mount("root", "/tmp", "tmpfs", PRIVATE_FLAGS, "size=16m,mode=755") < 0 || chdir("/tmp") < 0)
        return fault_errno(fault, "cannot mount a new root");
    if (populate(profile, fault) < 0 || make_places(&extras, fault) < 0)
        return fault_code(fault);
    /* A folder of toolchains may have taken this place. */
    if (profile->toolchains && symlink("/tmp", "var/tmp") < 0 && errno != EEXIST)
        return fault_errno(fault, "cannot link var/tmp");

    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID};
    if (mount_setattr(AT_FDCWD, ".", AT_RECURSIVE, &read_only, sizeof(read_only)) < 0)
        return fault_errno(fault, "cannot make the root read-only");
    if (attach(&extras, fault) < 0)
        return fault_code(fault);
    /* The kernel lets a cell mount its own /proc only if a whole one is already there. */
    if (mount("proc", "proc", "proc", PRIVATE_FLAGS | MS_NOEXEC, NULL) < 0)
        return fault_errno(fault, "cannot mount /proc");
    if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
        return fault_errno(fault, "cannot change the root");
    for (bytes_t rest = bytes_of(profile->toolchains), each; bytes_split(&rest, ':', &each);)
        if (cover_private_files(each, fault) < 0)
            return fault_code(fault);
    return profile->toolchains ? cover_private_files(bytes_of(""), fault) : 0;
}

int mounts_enter_cell(const cell_profile_t *profile, fault_t *fault)
{
    /* A plain cell's /proc shows only processes, since the rest describes the host. Init is hidden
     * too. */
    if (!profile->toolchains && mount("proc", "/proc", "proc", PRIVATE_FLAGS | MS_NOEXEC,
                                      "subset=pid,hidepid=ptraceable") < 0)
        return fault_errno(fault, "cannot mount the cell's /proc");

    char options[80];
    snprintf(options, sizeof(options), "size=%" PRId64 "k,nr_inodes=%" PRId64 ",mode=755",
             profile->files_mb * KIB + SOURCE_ALLOWANCE_KIB,
             profile->toolchains ? profile->files_mb * INODES_A_MIB : INODES_MAX);
    if (mount("cell", SOURCE_FOLDER, "tmpfs", PRIVATE_FLAGS, options) < 0)
        return fault_errno(fault, "cannot mount the cell's files");
    if (profile->toolchains && machine_enter(fault) < 0)
        return fault_code(fault);
    for (size_t i = 0; i < writable_count(profile); i++)
        if (mkdir(writable[i].folder, 0755) < 0 ||
            mount(writable[i].folder, writable[i].target, NULL, MS_BIND, NULL) < 0)
            return fault_errno(fault, "cannot mount %s", writable[i].target);
    return chdir("/sandbox") < 0 ? fault_errno(fault, "cannot enter /sandbox") : 0;
}
