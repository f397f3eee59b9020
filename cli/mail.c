#include "cli/mail.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "proto/bounds.h"

/* git ends the first line of each mail with this fixed date, so that programs can recognise it. */
#define MAIL_MARK " Mon Sep 17 00:00:00 2001"
#define SUBJECT_KEY "Subject: "

static bool starts_with(bytes_t line, const char *start)
{
    return bytes_is(bytes_slice(line, 0, strlen(start)), start);
}

static bool starts_a_mail(bytes_t line)
{
    return starts_with(line, "From ") && line.size > strlen(MAIL_MARK) &&
           bytes_is(bytes_slice(line, line.size - strlen(MAIL_MARK), SIZE_MAX), MAIL_MARK);
}

static bool is_empty(bytes_t line)
{
    return line.size == 0;
}

/* After a message comes the summary of its files, or its diff, or a cover letter's signature. */
static bool ends_a_body(bytes_t line)
{
    return bytes_is(line, "---") || bytes_is(line, "-- ") || starts_with(line, "diff --git ") ||
           starts_a_mail(line);
}

/* Takes the lines from `rest` that come before the first for which `is_end` holds. */
static bytes_t take_until(bytes_t *rest, bool (*is_end)(bytes_t))
{
    bytes_t all = *rest;
    for (bytes_t after = all, line; bytes_split(&after, '\n', &line) && !is_end(line);)
        *rest = after;
    return bytes_slice(all, 0, all.size - rest->size);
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

static void add_paragraphs(buffer_t *out, bytes_t text)
{
    if (text.size > 0 && text_trim(text).size > 0)
        buffer_join(out, "\n\n", text_trim(text));
}

static void add_subject(buffer_t *out, bytes_t mail)
{
    CLEANUP(buffer_free) buffer_t headers = {0};
    if (!read_headers(mail, &headers))
        return;
    for (bytes_t rest = buffer_bytes(&headers), line; bytes_split(&rest, '\n', &line);)
        if (starts_with(line, SUBJECT_KEY))
            add_paragraphs(out, bytes_slice(line, strlen(SUBJECT_KEY), SIZE_MAX));
}

char *mail_messages(bytes_t patch)
{
    CLEANUP(buffer_free) buffer_t messages = {0};
    CLEANUP(buffer_free) buffer_t clean = {0};
    if (take_until(&patch, starts_a_mail).size > 0)
        return NULL;
    while (patch.size > 0 && messages.size < COMMIT_MESSAGE_BYTES_MAX) {
        add_subject(&messages, take_until(&patch, is_empty));
        if (messages.size == 0)
            return NULL;
        add_paragraphs(&messages, take_until(&patch, ends_a_body));
        take_until(&patch, starts_a_mail);
    }
    if (messages.size == 0)
        return NULL;
    text_add_clean(&clean, buffer_bytes(&messages));
    return bytes_string(text_head(buffer_bytes(&clean), COMMIT_MESSAGE_BYTES_MAX));
}
