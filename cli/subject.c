#include "cli/subject.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"

/* git ends the first line of each mail with this fixed date, so that programs can recognise it. */
#define MAIL_MARK " Mon Sep 17 00:00:00 2001"
#define SUBJECT_KEY "Subject: "

static bool is_one_mail(bytes_t patch)
{
    bytes_t first;
    return bytes_split(&patch, '\n', &first) && patch.data &&
           memmem(first.data, first.size, MAIL_MARK, strlen(MAIL_MARK)) &&
           !memmem(patch.data, patch.size, MAIL_MARK "\n", strlen(MAIL_MARK "\n"));
}

/* `git mailinfo` unfolds and decodes the headers, and takes "[PATCH]" off the subject. */
static bool read_headers(bytes_t mail, buffer_t *out)
{
    char *const arguments[] = {"git",       "-C",        "/", "mailinfo", "-b", "--encoding=UTF-8",
                               "/dev/null", "/dev/null", NULL};
    CLEANUP(fd_close) int input_fd = memfd_create("mail", MFD_CLOEXEC);
    CLEANUP(fd_close) int output_fd = memfd_create("headers", MFD_CLOEXEC);
    CLEANUP(fd_close) int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    pid_t pid;
    int status;
    return input_fd >= 0 && output_fd >= 0 && null_fd >= 0 && fd_write_all(input_fd, mail) >= 0 &&
           lseek(input_fd, 0, SEEK_SET) == 0 &&
           spawn("git", arguments, environ, (int[]){input_fd, output_fd, null_fd}, &pid) >= 0 &&
           waitpid(pid, &status, 0) == pid && status == 0 && lseek(output_fd, 0, SEEK_SET) == 0 &&
           fd_read_all(output_fd, 4 * KIB, out) >= 0;
}

char *subject_of_patch(bytes_t patch)
{
    CLEANUP(buffer_free) buffer_t headers = {0};
    if (!is_one_mail(patch) || !read_headers(patch, &headers))
        return NULL;
    for (bytes_t rest = buffer_bytes(&headers), line; bytes_split(&rest, '\n', &line);)
        if (line.size > strlen(SUBJECT_KEY) &&
            memcmp(line.data, SUBJECT_KEY, strlen(SUBJECT_KEY)) == 0)
            return bytes_string(bytes_slice(line, strlen(SUBJECT_KEY), SIZE_MAX));
    return NULL;
}
