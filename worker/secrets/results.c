#include "worker/secrets/results.h"

#include <sys/stat.h>

#include "base/file.h"

void results_mask_texts(const mask_t *mask, report_t *report)
{
    mask_text(mask, &report->error_type);
    mask_text(mask, &report->error_message);
    mask_text(mask, &report->traceback);
    for (size_t i = 0; i < report->warning_count; i++)
        mask_text(mask, &report->warnings[i]);
}

const char *results_mask_file(const mask_t *mask, int folder_fd, const char *path,
                              int64_t bytes_max, report_t *report)
{
    if (!mask)
        return NULL;
    if (mask_finds_secret(mask, bytes_of(path)))
        return "its name holds a secret";
    struct stat status;
    if (fstatat(folder_fd, path, &status, 0) == 0 && status.st_size > bytes_max)
        return NULL;
    fault_t unused;
    CLEANUP(buffer_free) buffer_t content = {0};
    if (file_read(folder_fd, path, bytes_max, &content, &unused) < 0)
        return "it could not be searched for secrets";
    if (!mask_finds_secret(mask, buffer_bytes(&content)))
        return NULL;
    mask_overwrite(mask, &content);
    /* The file is made anew, since it may be a hard link to one that is not the job's to change. */
    if (unlinkat(folder_fd, path, 0) < 0 ||
        file_write(folder_fd, path, O_CREAT | O_EXCL, buffer_bytes(&content), &unused) < 0)
        return "it holds a secret, which could not be overwritten";
    CLEANUP(memory_free)
    char *warning =
        string_format("%.200s held a secret, which is overwritten with asterisks", path);
    report_warn(report, bytes_of(warning));
    return NULL;
}
