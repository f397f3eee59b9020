/* Reads a cell's /proc for its init, through a mount of init's own. The cell's mount would hide a
 * process that has made itself undumpable, even from init.
 *
 * * Init shares its memory with the zygote, and so with the next cell. These files hold names that
 * a job chose, so what was read is wiped. */
#pragma once
#include <dirent.h>

#include "base/fault.h"

/* Returns the descriptor of a mount that is attached nowhere. */
int proc_mount(fault_t *fault);

typedef struct {
    char text[4096];
} proc_file_t;

void proc_file_wipe(proc_file_t *file);
/* Opens /proc/PID/NAME, or returns -1. */
int proc_open(int proc_fd, long pid, const char *name);
/* Reads the front of that file. The text is empty if there is none. */
void proc_read(int proc_fd, long pid, const char *name, proc_file_t *out);
/* Returns the number after `label`, or 0. */
int64_t proc_number(const proc_file_t *file, const char *label);
/* Returns a field of a `stat` file from the third on, numbered as in proc(5); or "". */
const char *proc_stat_field(const proc_file_t *file, int field);

/* Lists /proc/PID/NAME, or the processes if `pid` is 0. NULL stands for an empty list. */
DIR *proc_list(int proc_fd, long pid, const char *name);
void proc_list_close(DIR **list_p);
/* Returns the next entry that is a number, or -1. */
long proc_list_next(DIR *list);
/* Returns the next of the cell's processes other than init, or 0. */
long proc_next_process(DIR *processes);

/* Reads the `status` of a process, and returns the thread through which its memory and descriptors
 * show: the first thread may have ended before the others. */
long proc_read_status(int proc_fd, long pid, proc_file_t *out);
