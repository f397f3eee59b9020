#include "worker/cell/landlock.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "worker/cell/mounts.h"

/* These definitions are newer than the kernel headers that we build with. */
#define ACCESS_FS_TRUNCATE (1ULL << 14)
#define SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS 3ULL
typedef struct {
    uint64_t handled_access_fs, handled_access_net, scoped;
} ruleset_t;

#define READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define WRITE \
    (~(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK))
/* These rights are enough for a SQLite database and its journals. */
#define KEEP_FILES \
    (LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG | \
     LANDLOCK_ACCESS_FS_REMOVE_FILE | ACCESS_FS_TRUNCATE)

int landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    /* Version 1 forbids moving a file between folders, which ordinary code does. */
    return abi >= 2 ? (int)abi : 0;
}

int landlock_prepare(const cell_profile_t *profile, int *ret_ruleset_fd, fault_t *fault)
{
    const struct {
        const char *path; /* A rule with a NULL path does not apply to this profile. */
        uint64_t access;
    } rules[] = {
        {"/", READ},
        {profile->toolchains ? "/" : NULL, LANDLOCK_ACCESS_FS_EXECUTE},
        {"/dev", LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_FS_TRUNCATE},
        {"/sandbox", WRITE},
        {profile_is_box(profile) ? "/" : NULL, WRITE},
        {"/tmp", WRITE},
        {"/dev/shm", WRITE},
        {profile->memory_folder ? MEMORY_FOLDER : NULL, KEEP_FILES},
        {profile->binaries ? BINARIES_FOLDER : NULL, LANDLOCK_ACCESS_FS_EXECUTE},
        {profile->binaries ? mounts_loader() : NULL, LANDLOCK_ACCESS_FS_EXECUTE},
    };
    int abi = profile->landlock_abi;
    if (abi == 0)
        return 0;
    ruleset_t ruleset = {
        .handled_access_fs = abi >= 3 ? (ACCESS_FS_TRUNCATE << 1) - 1 : ACCESS_FS_TRUNCATE - 1,
        .scoped = abi >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0,
    };
    CLEANUP(fd_close)
    int fd = (int)syscall(SYS_landlock_create_ruleset, &ruleset, sizeof(ruleset), 0);
    if (fd < 0)
        return fault_errno(fault, "cannot make a Landlock ruleset");
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        if (!rules[i].path)
            continue;
        CLEANUP(fd_close) int folder = open(rules[i].path, O_PATH | O_CLOEXEC);
        struct landlock_path_beneath_attr rule = {rules[i].access & ruleset.handled_access_fs,
                                                  folder};
        if (syscall(SYS_landlock_add_rule, fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
            return fault_errno(fault, "cannot add a Landlock rule for %s", rules[i].path);
    }
    *ret_ruleset_fd = fd_take(&fd);
    return 0;
}

int landlock_enforce(int ruleset_fd, fault_t *fault)
{
    if (ruleset_fd >= 0 && syscall(SYS_landlock_restrict_self, ruleset_fd, 0) < 0)
        return fault_errno(fault, "cannot enforce Landlock");
    return 0;
}
