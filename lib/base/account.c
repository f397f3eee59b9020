#include "base/account.h"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Debian reserves this id and gives it to no account. `nobody` would not do: other services run as
 * `nobody`, and could then signal the worker and reach its socket. */
#define UNNAMED_ID 65533

static int find(const char *name, account_t *ret_account, fault_t *fault)
{
    if (geteuid() != 0) {
        *ret_account = (account_t){geteuid(), getegid()};
        return 0;
    }
    if (!name) {
        *ret_account = (account_t){UNNAMED_ID, UNNAMED_ID};
        return 0;
    }
    const struct passwd *entry = getpwnam(name);
    if (!entry)
        return fault_set(fault, -ENOENT, "there is no user '%s'", name);
    if (entry->pw_uid == 0)
        return fault_set(fault, -EINVAL, "'%s' is root; name an unprivileged user", name);
    *ret_account = (account_t){entry->pw_uid, entry->pw_gid};
    return 0;
}

int account_for_worker(const settings_t *settings, account_t *ret_account, fault_t *fault)
{
    int r = find(settings->worker_user, ret_account, fault);
    return r < 0 ? fault_wrap(fault, "REFLEX_WORKER_USER") : 0;
}

/* The gateway does not share the worker's account, because the worker runs untrusted code. */
int account_for_gateway(account_t *ret_account, fault_t *fault)
{
    return find("nobody", ret_account, fault);
}

int account_for_database(account_t *ret_account, fault_t *fault)
{
    /* This account must have a name, because initdb looks its user up. */
    return find(getpwnam("postgres") ? "postgres" : "daemon", ret_account, fault);
}

int account_become(account_t account, fault_t *fault)
{
    if (geteuid() != 0 || account.uid == 0)
        return 0;
    /* The kernel clears the parent-death signal when the user changes, so we set it again. */
    int death_signal = 0;
    pid_t parent = getppid();
    prctl(PR_GET_PDEATHSIG, &death_signal);
    if (setgroups(0, NULL) < 0 || setresgid(account.gid, account.gid, account.gid) < 0 ||
        setresuid(account.uid, account.uid, account.uid) < 0)
        return fault_errno(fault, "cannot change from root to user %u", account.uid);
    prctl(PR_SET_PDEATHSIG, death_signal);
    if (death_signal && getppid() != parent)
        return fault_set(fault, -ESRCH, "the parent process has ended");
    return 0;
}
