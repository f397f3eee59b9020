/* The files of a tree that is to be sent, and their tar stream. */
#pragma once
#include <git2.h>
#include <sys/types.h>

#include "base/fault.h"

/* The time of every file, so that equal trees make equal streams. Zip files begin in 1980. */
#define USUAL_TIME_S 946684800

typedef struct {
    char *path;
    mode_t mode;
    int64_t size, time_s;
    git_repository *repository; /* that has its `blob`; NULL for a file in `folder` */
    git_oid blob;
} item_t;

/* Starts with `folder` and `repo_mb` alone. */
typedef struct {
    const char *folder;
    int64_t repo_mb;
    item_t *items;
    size_t count;
    int64_t bytes;
    git_repository **submodules;
    size_t submodule_count;
} contents_t;

void contents_free(contents_t *self);
/* Takes the item's path. Fails as soon as the tree is past its limit. */
int contents_add(contents_t *self, item_t item, fault_t *fault);
int contents_write(const contents_t *self, int fd, fault_t *fault);

/* "what was being done: " and libgit2's last error. */
#define fault_git(fault, ...) \
    (fault_write(fault, -EINVAL, "%s", \
                 git_error_last() ? git_error_last()->message : "libgit2 failed"), \
     fault_wrap(fault, __VA_ARGS__))
