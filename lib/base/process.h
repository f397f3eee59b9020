/* What the `reflex` command and the four daemons share as they start and stop: settings, standard
 * options, signals and threads. Their main() functions are the chief callers. */
#pragma once
#include <pthread.h>

#include "base/settings.h"

/* A daemon whose database is a newer release's ends with this fault, and exits with this status
 * (EX_CONFIG of sysexits.h). Starting it again cannot help, so systemd and `reflex up` do not. */
#define FAULT_OUTDATED (-EMEDIUMTYPE)
#define PROCESS_EXIT_OUTDATED 78

/* Prepares the libraries and loads the settings. Call it before any thread exists. */
int process_start(settings_t *ret_settings, fault_t *fault);

/* As process_start(), for a daemon, which takes no arguments. It answers --help, --manual and
 * --version and then exits, using `about` as the text. It also exits on any other argument, and on
 * a bad setting. */
void process_start_daemon(int argc, char **argv, const char *about, settings_t *ret_settings);

/* Tells systemd that this daemon is ready. It does nothing if systemd did not start the daemon. */
void process_notify_ready(void);

/* Logs why the daemon ends, and returns its exit status. `fault` is NULL, or has -EINTR, if the
 * daemon was asked to stop. */
int process_end_daemon(const fault_t *fault);

/* Blocks SIGINT and SIGTERM (and `extra`, unless 0) and returns a descriptor that reports them. */
int process_signals_open(int extra);
/* Returns the next signal, or 0 if none comes within `timeout_ms`. A timeout of -1 means no
 * limit. */
int process_signals_wait(int fd, int timeout_ms);

/* Returns the full path of a file, such as "bin/reflex-broker", under the prefix that this program
 * is installed in. The caller frees it. */
char *process_installed_path(const char *path);

int process_start_thread(pthread_t *ret_thread, void *(*run)(void *), void *argument,
                         fault_t *fault);
/* Raises the soft limit on open descriptors to the hard limit. */
void process_raise_descriptor_limit(void);

/* Returns "HOST:PID", the name by which the fleet knows a worker. The caller frees it. */
char *process_name(pid_t pid);
