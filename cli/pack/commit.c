#include "pack/commit.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include "pack/scratch.h"

#define READ_BYTES (64 * KIB)

/* A repository whose files go into the stream: the one that was named, or a submodule. */
typedef struct {
    const place_t *place;
    const char *sent; /* its path in the stream: empty, or with a slash at its end */
    stream_t *stream;
} export_t;

static int export_repository(export_t self, fault_t *fault);

static char *path_in_stream(export_t self, const char *in_repository)
{
    return string_format("%s%s", self.sent, in_repository + strlen(self.place->prefix));
}

static void free_reader(struct archive **reader)
{
    archive_read_free(*reader);
}

static int copy_entry(export_t self, struct archive *reader, struct archive_entry *entry,
                      fault_t *fault)
{
    mode_t mode = archive_entry_mode(entry);
    if (S_ISDIR(mode))
        return 0;
    CLEANUP(memory_free) char *path = path_in_stream(self, archive_entry_pathname(entry));
    if (S_ISLNK(mode))
        return stream_add(self.stream, path, mode, bytes_of(archive_entry_symlink(entry)), fault);
    size_t size = (size_t)archive_entry_size(entry);
    CLEANUP(memory_free) char *content = memory_resize(NULL, size + 1, 1);
    if (archive_read_data(reader, content, size) != (ssize_t)size)
        return fault_set(fault, -EIO, "cannot read %s: %s", path, archive_error_string(reader));
    return stream_add(self.stream, path, mode, (bytes_t){content, size}, fault);
}

/* git's archive is copied and not passed on, since its times and its paths are not the stream's. */
static int copy_archive(export_t self, git_t git, const char *paths, fault_t *fault)
{
    CLEANUP(git_process_free) git_process_t process = GIT_PROCESS_NONE;
    if (git_start(git, GIT_ARGUMENTS("archive", "--format=tar", self.place->id, "--", paths),
                  &process, fault) < 0)
        return fault_code(fault);
    CLEANUP(free_reader) struct archive *reader = archive_read_new();
    archive_read_support_format_tar(reader);
    int r = archive_read_open_fd(reader, process.output_fd, READ_BYTES);
    /* libarchive warns of a long name that is not ASCII, and gives its bytes as they are. */
    for (struct archive_entry *entry; r == ARCHIVE_OK || r == ARCHIVE_WARN;) {
        r = archive_read_next_header(reader, &entry);
        if ((r == ARCHIVE_OK || r == ARCHIVE_WARN) && copy_entry(self, reader, entry, fault) < 0)
            return fault_code(fault);
    }
    CLEANUP(buffer_free) buffer_t padding = {0};
    if (git_finish(&process, &padding, fault) < 0)
        return fault_code(fault);
    return r == ARCHIVE_EOF ? 0 : fault_set(fault, -EIO, "%s", archive_error_string(reader));
}

static int export_submodule(export_t parent, const char *path, bytes_t id, fault_t *fault)
{
    CLEANUP(memory_free)
    char *folder =
        string_format("%s/%s", parent.place->folder, path + strlen(parent.place->prefix));
    CLEANUP(memory_free) char *revision = string_format("%.*s^{commit}", BYTES_FORMAT(id));
    CLEANUP(memory_free) char *name = path_in_stream(parent, path);
    CLEANUP(memory_free) char *sent = string_format("%s/", name);
    CLEANUP(place_close) place_t place = {0};
    if (!parent.place->is_bare && place_is_top(folder) &&
        place_open(&place, folder, revision, fault) < 0)
        return fault_code(fault);
    if (place.id)
        return export_repository((export_t){&place, sent, parent.stream}, fault);
    place_note_empty(sent);
    return 0;
}

/* `line` is one of `git ls-tree -l -z`: "MODE TYPE ID SIZE\tPATH", and a NUL follows it. */
static int take_listed(export_t self, bytes_t line, bool *has_files, fault_t *fault)
{
    bytes_t mode, type, id, size;
    if (!bytes_split(&line, ' ', &mode) || !bytes_split(&line, ' ', &type) ||
        !bytes_split(&line, ' ', &id) || !bytes_split(&line, '\t', &size) || line.size == 0)
        return fault_set(fault, -EIO, "git ls-tree wrote a line without a path");
    if (bytes_is(type, "commit"))
        return line.size < strlen(self.place->prefix)
                   ? 0 /* The folder itself was a submodule at this revision. */
                   : export_submodule(self, line.data, id, fault);
    *has_files = true;
    CLEANUP(memory_free) char *path = path_in_stream(self, line.data);
    return stream_announce(self.stream, path, strtoll(size.data, NULL, 10), fault);
}

static int export_repository(export_t self, fault_t *fault)
{
    const char *id = self.place->id, *prefix = self.place->prefix;
    const char *paths = prefix[0] ? prefix : NULL;
    CLEANUP(scratch_close) scratch_t scratch = {0};
    CLEANUP(buffer_free) buffer_t listing = {0};
    if (scratch_open(&scratch, self.place, fault) < 0 ||
        scratch_fetch(&scratch, NULL, id, prefix, fault) < 0 ||
        git_run(scratch.git, GIT_ARGUMENTS("ls-tree", "-r", "-l", "-z", id, "--", paths), &listing,
                fault) < 0)
        return fault_code(fault);
    bool has_files = false;
    for (bytes_t rest = buffer_bytes(&listing), line; bytes_split(&rest, '\0', &line);)
        if (take_listed(self, line, &has_files, fault) < 0)
            return fault_code(fault);
    return has_files ? copy_archive(self, scratch.git, paths, fault) : 0;
}

int commit_export(const place_t *place, const char *revision, stream_t *stream, fault_t *fault)
{
    if (place_check_revision(place, revision, fault) < 0)
        return fault_code(fault);
    if (export_repository((export_t){place, "", stream}, fault) < 0)
        return fault_wrap(fault, "cannot send the revision '%s'", revision);
    if (stream->count == 0 && place->prefix[0])
        return fault_set(fault, -ENOENT, "the revision '%s' has no folder %s", revision,
                         place->prefix);
    return 0;
}
