/* What each of our programs does as it starts. */
#pragma once
#include <pthread.h>

#include "base/settings.h"

/* A daemon whose database is a newer release's ends with this fault, and exits with this status
 * (EX_CONFIG of sysexits.h). Starting it again cannot help, so systemd and `reflex up` do not. */
#define FAULT_OUTDATED (-EMEDIUMTYPE)
#define PROCESS_EXIT_OUTDATED 78

/* Prepares the libraries and loads the settings. Call it before any thread exists. */
int process_start(settings_t *ret_settings, fault_t *fault);

/* As process_start(), for a program that takes no arguments: answers --help and --manual with
 * `about`, and --version, and exits, as it does on any other argument or a bad setting. */
void process_start_daemon(int argc, char **argv, const char *about, settings_t *ret_settings);

/* Tells systemd, if that is waiting, that this daemon is ready. */
void process_notify_ready(void);

/* Logs the end, which is a failure if there is a `fault`. Returns the exit status. */
int process_end_daemon(const fault_t *fault);

/* Blocks SIGINT and SIGTERM (and `extra`, unless 0) and returns a descriptor that reports them. */
int process_signals_open(int extra);
/* The next signal, or 0 if none comes within `timeout_ms` (-1: no limit). */
int process_signals_wait(int fd, int timeout_ms);

/* A path in the tree that this program is installed in, such as "bin/reflex-broker". */
char *process_installed_path(const char *path);

int process_start_thread(pthread_t *ret_thread, void *(*run)(void *), void *argument,
                         fault_t *fault);
/* To the most that is allowed. */
void process_raise_descriptor_limit(void);

/* HOST:PID, by which the fleet knows a worker. The caller frees it. */
char *process_name(pid_t pid);
