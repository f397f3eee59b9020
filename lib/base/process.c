#include "base/process.h"

#include <czmq.h>
#include <libgen.h>
#include <poll.h>
#include <sodium.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>

#include "base/file.h"
#include "base/log.h"
#include "base/manual.h"

int process_start(settings_t *ret_settings, fault_t *fault)
{
    /* If a standard descriptor were closed, the next file to be opened would take its place. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return fault_errno(fault, "cannot open /dev/null");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    /* czmq would otherwise install its own handlers for SIGINT and SIGTERM. */
    zsys_handler_set(NULL);
    if (sodium_init() < 0)
        return fault_set(fault, -EIO, "cannot initialise libsodium");
    return settings_load(ret_settings, fault);
}

void process_start_daemon(int argc, char **argv, const char *about, settings_t *ret_settings)
{
    if (argc == 2 && string_is(argv[1], "--version")) {
        printf("%s %s\n", program_invocation_short_name, REFLEX_VERSION);
        exit(0);
    }
    if (argc == 2 && string_is(argv[1], "--manual")) {
        manual_begin(program_invocation_short_name, 8, "a daemon of Reflex Fleet");
        manual_section("DESCRIPTION");
        manual_lines(about);
        manual_section("FILES");
        manual_lines(
            "Its systemd unit reads settings from /etc/reflex-fleet/; see docs/deploy.md.\n");
        manual_end();
        exit(0);
    }
    if (argc > 1) {
        bool asked = string_is(argv[1], "--help") || string_is(argv[1], "-h");
        fputs(about, asked ? stdout : stderr);
        exit(asked ? 0 : 2);
    }
    fault_t fault;
    if (process_start(ret_settings, &fault) < 0)
        exit(process_end_daemon(&fault));
}

void process_notify_ready(void)
{
    sd_notify(false, "READY=1");
}

int process_end_daemon(const fault_t *fault)
{
    if (fault && fault->code == FAULT_OUTDATED) {
        log_error("newer_schema", "%s", fault->message);
        return PROCESS_EXIT_OUTDATED;
    }
    bool failed = fault && fault->code != -EINTR;
    if (failed)
        log_error(fault->code == -EKEYREJECTED ? "turned_away" : "start_failed", "%s",
                  fault->message);
    else
        log_info("stopped", "stopped on request");
    return failed;
}

int process_signals_open(int extra)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (extra)
        sigaddset(&set, extra);
    sigprocmask(SIG_BLOCK, &set, NULL);
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    assert(fd >= 0);
    return fd;
}

int process_signals_wait(int fd, int timeout_ms)
{
    struct signalfd_siginfo info;
    poll(&(struct pollfd){fd, POLLIN}, 1, timeout_ms);
    return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

char *process_installed_path(const char *path)
{
    char self[PATH_MAX] = "";
    ssize_t size = readlink("/proc/self/exe", self, sizeof(self) - 1);
    return string_format("%s/%s", size > 0 ? dirname(dirname(self)) : "/usr", path);
}

int process_start_thread(pthread_t *ret_thread, void *(*run)(void *), void *argument,
                         fault_t *fault)
{
    errno = pthread_create(ret_thread, NULL, run, argument);
    return errno ? fault_errno(fault, "cannot start a thread") : 0;
}

void process_raise_descriptor_limit(void)
{
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
}

char *process_name(pid_t pid)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    return string_format("%s:%d", host, pid);
}
