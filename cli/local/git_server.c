#include "cli/local/git_server.h"

#include <fts.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/git_channel.h"
#include "cli/local/child.h"

#define NO_GROUP 65534
/* git removes its lock files on SIGTERM, and has this long for that. */
#define GRACE_US 500000

/* Its arguments are the repository and the service. A work tree's repository is refused, since a
 * push to it could change the files of the work tree. */
#define SCRIPT \
    "umask 022; cd \"$1\" || exit; " \
    "[ ! -e .git ] && [ \"$(git config --file config --bool core.bare)\" = true ] && " \
    "exec git \"$2\" .; echo '" NOT_BARE "' >&2"
#define NOT_BARE "the path is not a bare repository; make one with `git clone --bare`"

typedef struct {
    account_t account;
    bool is_alone_in_group;
} owner_t;

/* Many systems give each user a group of the same name, and a umask that lets that group write. */
static owner_t find_owner(const struct stat *status)
{
    const struct passwd *user = getpwuid(status->st_uid);
    gid_t gid = user ? user->pw_gid : status->st_gid == status->st_uid ? status->st_gid : NO_GROUP;
    const struct group *group = getgrgid(gid);
    return (owner_t){{status->st_uid, gid},
                     group ? user && string_is(group->gr_name, user->pw_name) && !group->gr_mem[0]
                           : gid == status->st_uid};
}

static bool others_can_change(const FTSENT *entry, owner_t owner)
{
    const struct stat *status = entry->fts_statp;
    if (status->st_uid != owner.account.uid && status->st_uid != 0)
        return true;
    if (S_ISLNK(status->st_mode) || !(status->st_mode & (S_IWGRP | S_IWOTH)))
        return false;
    return status->st_mode & S_IWOTH || status->st_gid != owner.account.gid ||
           !owner.is_alone_in_group ||
           lgetxattr(entry->fts_path, "system.posix_acl_access", NULL, 0) > 0;
}

/* A folder is checked before what it holds, so no other user can change what has been checked.
 *
 * A commit can hold files that look like a bare repository, with hooks, and their owner is whoever
 * checks it out. But a checkout makes no read-only file, whereas git's own objects are such. */
static int check_files(char *folder, owner_t owner, fault_t *fault)
{
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return fault_errno(fault, "cannot read the repository");
    int r = 0;
    bool has_object = false;
    for (const FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        const char *name = entry->fts_path + strlen(folder);
        if (entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
            if (entry->fts_errno != ENOENT)
                r = fault_set(fault, -EIO, "cannot read .%s: %s", name, strerror(entry->fts_errno));
        } else if (others_can_change(entry, owner)) {
            r = fault_set(fault, -EPERM,
                          "git is not run as the repository's owner, since another user can change "
                          "'.%s' in it; let only the owner write there, or reach it by SSH",
                          name);
        } else {
            has_object |= entry->fts_info == FTS_F && !(entry->fts_statp->st_mode & S_IWUSR);
        }
    }
    if (r == 0 && errno)
        r = fault_errno(fault, "cannot read the repository");
    fts_close(walk);
    if (r == 0 && !has_object)
        return fault_set(fault, -EPERM,
                         "the repository has no objects that git has written; push a first commit, "
                         "or make it with `git clone --bare --no-local`");
    return r;
}

/* The repository is bound first, and is checked and used only where it is bound. So it does not
 * matter who can rename the folders above it, or whether its owner can enter them. */
static int start_git(const git_request_t *request, char *seen_at, git_session_t session,
                     pid_t *ret_pid, fault_t *fault)
{
    struct stat status;
    if (stat(request->path, &status) < 0)
        return fault_errno(fault, "there is no repository at %s", request->path);
    if (child_bind_folder(request->path, seen_at, fault) < 0)
        return fault_code(fault);
    if (chdir(seen_at) < 0 || access("HEAD", F_OK) < 0 || access("objects", F_OK) < 0 ||
        stat(".", &status) < 0)
        return fault_set(fault, -EINVAL, NOT_BARE);
    owner_t owner = find_owner(&status);
    if (check_files(seen_at, owner, fault) < 0)
        return fault_code(fault);
    const char *path = getenv("PATH");
    CLEANUP(memory_free) char *programs = string_format("PATH=%s", path ? path : "/usr/bin:/bin");
    char *service = request->is_push ? "receive-pack" : "upload-pack";
    child_t child = {
        (char *[]){"/bin/sh", "-c", SCRIPT, "sh", seen_at, service, NULL},
        (char *[]){programs, "LC_ALL=C", "HOME=/nonexistent", "GIT_CONFIG_NOSYSTEM=1", NULL},
        &owner.account,
        .input_fd = session.protocol_fd,
        .second_fd = session.protocol_fd,
        .death_signal = SIGTERM};
    return child_start(&child, session.errors_fd, ret_pid, fault);
}

/* The keeper never collects git, so the id of git's process group stays taken while it is used. */
static void keep(const git_request_t *request, char *seen_at, git_session_t session)
{
    fault_t fault;
    pid_t pid = 0;
    signal(SIGCHLD, SIG_DFL);
    if (start_git(request, seen_at, session, &pid, &fault) < 0) {
        dprintf(session.errors_fd, "%s\n", fault.message);
        return;
    }
    struct pollfd polled[] = {{session.errors_fd, 0}, {pidfd_open(pid, 0), POLLIN}};
    if (polled[1].fd >= 0 && TEMP_FAILURE_RETRY(poll(polled, ARRAY_LEN(polled), -1)) > 0 &&
        !polled[0].revents)
        return;
    kill(-pid, SIGTERM);
    usleep(GRACE_US);
    kill(-pid, SIGKILL);
}

static bool make_pair(int type, int *ret_ours, int *ret_theirs)
{
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    *ret_ours = ends[0];
    *ret_theirs = ends[1];
    return true;
}

/* The channel is the standard input. */
static void serve(char *seen_at)
{
    signal(SIGCHLD, SIG_IGN);
    for (git_request_t request;
         recv(STDIN_FILENO, &request, sizeof(request), 0) == sizeof(request);) {
        request.path[sizeof(request.path) - 1] = '\0';
        CLEANUP(git_session_close) git_session_t ours = GIT_SESSION_NONE;
        CLEANUP(git_session_close) git_session_t theirs = GIT_SESSION_NONE;
        pid_t keeper = make_pair(SOCK_STREAM, &ours.protocol_fd, &theirs.protocol_fd) &&
                               make_pair(SOCK_STREAM, &ours.errors_fd, &theirs.errors_fd)
                           ? fork()
                           : -1;
        if (keeper == 0) {
            close(STDIN_FILENO);
            git_session_close(&theirs);
            keep(&request, seen_at, ours);
            _exit(0);
        }
        git_channel_answer(STDIN_FILENO, keeper < 0 ? GIT_SESSION_NONE : theirs);
    }
}

int git_server_start(char *seen_at, int *ret_fd, fault_t *fault)
{
    CLEANUP(fd_close) int ours = -1;
    CLEANUP(fd_close) int theirs = -1;
    pid_t pid = make_pair(SOCK_SEQPACKET, &ours, &theirs) ? fork() : -1;
    if (pid < 0)
        return fault_errno(fault, "cannot start the git server");
    if (pid == 0) {
        if (dup2(ours, STDIN_FILENO) >= 0 && close_range(STDERR_FILENO + 1, ~0U, 0) == 0)
            serve(seen_at);
        _exit(0);
    }
    *ret_fd = fd_take(&theirs);
    return 0;
}
