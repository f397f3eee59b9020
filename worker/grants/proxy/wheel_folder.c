#include "worker/grants/proxy/wheel_folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/file.h"

/* None of the characters that this allows needs escaping in a page. */
static bool is_package(const char *name)
{
    return fnmatch("*[!-A-Za-z0-9._+!]*", name, 0) != 0 &&
           (fnmatch("*.whl", name, 0) == 0 || fnmatch("*.tar.gz", name, 0) == 0 ||
            fnmatch("*.zip", name, 0) == 0);
}

static struct MHD_Response *list(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return NULL;
    CLEANUP(buffer_free) buffer_t page = {0};
    buffer_format(&page, "<!DOCTYPE html>\n");
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (is_package(entry->d_name))
            buffer_format(&page, "<a href=\"%s\">%s</a>\n", entry->d_name, entry->d_name);
    closedir(entries);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(page.size, page.data, MHD_RESPMEM_MUST_COPY);
    if (response)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/html");
    return response;
}

static struct MHD_Response *send_file(const char *folder, const char *name)
{
    CLEANUP(memory_free) char *path = string_format("%s/%s", folder, name);
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    struct MHD_Response *response = MHD_create_response_from_fd64(status.st_size, fd);
    if (response)
        fd_take(&fd);
    return response;
}

struct MHD_Response *wheel_folder_respond(const json_t *folders, const char *path)
{
    char *end;
    const char *folder = json_string_value(json_array_get(folders, strtoul(path + 1, &end, 10)));
    if (!folder || end == path + 1 || *end != '/')
        return NULL;
    CLEANUP(memory_free) char *name = string_format("%s", end + 1);
    MHD_http_unescape(name);
    if (!name[0])
        return list(folder);
    return is_package(name) ? send_file(folder, name) : NULL;
}
