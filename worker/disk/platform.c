#include "worker/disk/platform.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/file.h"
#include "worker/disk/work_folder.h"

/* A folder's time changes when a package adds, removes or replaces one of its files. */
static const char *const system_paths[] = {"/var/lib/dpkg/status", "/usr/local/bin",
                                           "/usr/local/lib"};

static void add_path(int at, const char *path, buffer_t *out)
{
    struct stat status = {0};
    fstatat(at, path, &status, 0);
    buffer_format(out, "%s %jd %jd.%ld\n", path, (intmax_t)status.st_size,
                  (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* A wheel may be overwritten in place, which leaves its folder's time as it was. */
static void add_wheels(const char *folder, buffer_t *out)
{
    CLEANUP(fd_close) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(memory_free) struct dirent **entries = NULL;
    int count = scandirat(fd, ".", &entries, is_not_hidden, alphasort);
    for (int i = 0; i < count; i++) {
        add_path(fd, entries[i]->d_name, out);
        free(entries[i]);
    }
}

void platform_describe(const offers_t *offers, buffer_t *out)
{
    for (size_t i = 0; i < ARRAY_LEN(system_paths); i++)
        add_path(AT_FDCWD, system_paths[i], out);
    for (bytes_t rest = buffer_bytes(&offers->toolchains), each; bytes_split(&rest, ':', &each);) {
        CLEANUP(memory_free) char *programs = string_format("%.*s/bin", BYTES_FORMAT(each));
        add_path(AT_FDCWD, programs, out);
    }
    if (offers->wheels)
        add_wheels(offers->wheels, out);
    buffer_add(out, bytes_of(offers->index));
}
