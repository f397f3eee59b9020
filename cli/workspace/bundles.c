#include "cli/workspace/bundles.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/tree.h"

#define BYTES_MAX (512 * MIB)

typedef struct {
    session_t *session;
    buffer_t manifest;
    int64_t bytes_left;
    bool takes_suites;
} bundle_t;

static void bundle_free(bundle_t *self)
{
    buffer_free(&self->manifest);
}

static bool is_suite(const char *name)
{
    size_t size = strlen(name), suffix = strlen(SUITE_SUFFIX);
    return size >= suffix && string_is(name + size - suffix, SUITE_SUFFIX);
}

/* Files are taken in order of name, so that the same files always make the same tree. */
static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Adds the files below `folder`, except for hidden files, and for suites unless the bundle takes
 * them. Each is named by its path without `prefix`. */
static int add_folder(bundle_t *self, char *folder, const char *prefix, fault_t *fault)
{
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return fault_errno(fault, "cannot list %s", folder);
    int r = 0;
    for (FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
        if (entry->fts_name[0] == '.' || string_is(entry->fts_name, "__pycache__"))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && (self->takes_suites || !is_suite(entry->fts_name)))
            r = tree_add_file(&self->manifest, entry->fts_path + strlen(prefix) + 1, AT_FDCWD,
                              entry->fts_path, client_chunks(self->session->client),
                              &self->bytes_left, fault);
    }
    fts_close(walk);
    return r;
}

static int make_payload(const bundle_t *self, buffer_t *payload, fault_t *fault)
{
    bytes_t manifest = self->manifest.size > 0 ? buffer_bytes(&self->manifest) : bytes_of("[]");
    return payload_make(client_chunks(self->session->client), manifest, payload, fault);
}

int bundles_attach_suites(session_t *session, targets_t *targets, fault_t *fault)
{
    CLEANUP(bundle_free) bundle_t support = {session, .bytes_left = BYTES_MAX};
    CLEANUP(memory_free) char *folder = string_format("%s/" SUITE_FOLDER, session->root);
    if (session_connect(session, fault) < 0 ||
        add_folder(&support, folder, session->root, fault) < 0)
        return fault_code(fault);

    for (size_t i = 0; i < targets->count; i++) {
        target_t *target = &targets->items[i];
        CLEANUP(memory_free) char *path = string_format("%s/%s" SUITE_SUFFIX, folder, target->name);
        CLEANUP(bundle_free) bundle_t own = {session, .bytes_left = support.bytes_left};
        buffer_add(&own.manifest, buffer_bytes(&support.manifest));
        /* A missing suite is that reflex's failure, which its job reports; the others still run. */
        if ((access(path, F_OK) == 0 &&
             tree_add_file(&own.manifest, path + strlen(session->root) + 1, AT_FDCWD, path,
                           client_chunks(session->client), &own.bytes_left, fault) < 0) ||
            make_payload(&own, &target->tests, fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

static int load_folder(session_t *session, const char *given, bool takes_suites, buffer_t *payload,
                       fault_t *fault)
{
    CLEANUP(memory_free) char *folder = realpath(given, NULL);
    struct stat status;
    if (!folder || stat(folder, &status) < 0 || !S_ISDIR(status.st_mode))
        return fault_set(fault, -ENOENT, "%s is not a folder", given);
    CLEANUP(bundle_free)
    bundle_t bundle = {session, .bytes_left = BYTES_MAX, .takes_suites = takes_suites};
    if (session_connect(session, fault) < 0 || add_folder(&bundle, folder, folder, fault) < 0)
        return fault_code(fault);
    return make_payload(&bundle, payload, fault);
}

int bundles_load_folder(session_t *session, const char *given, buffer_t *payload, fault_t *fault)
{
    return load_folder(session, given, false, payload, fault);
}

int bundles_load_tests(session_t *session, const char *given, buffer_t *payload, fault_t *fault)
{
    return load_folder(session, given, true, payload, fault);
}

static int load_environment(session_t *session, bytes_t name, buffer_t *payload, fault_t *fault)
{
    CLEANUP(memory_free)
    char *folder = string_format("%s/environments/%.*s", session->root, BYTES_FORMAT(name));
    struct stat status;
    if (!tree_path_is_safe(name) || name.data[0] == '.' || stat(folder, &status) < 0 ||
        !S_ISDIR(status.st_mode))
        return fault_set(fault, -ENOENT, "there is no environment '%.*s'; make the folder %s",
                         BYTES_FORMAT(name), folder);
    return bundles_load_folder(session, folder, payload, fault);
}

int bundles_attach_environments(session_t *session, targets_t *targets, const char *names,
                                fault_t *fault)
{
    size_t count = 0, place = 0;
    bytes_t name;
    for (bytes_t rest = bytes_of(names); bytes_split(&rest, ',', &name);)
        count++;
    if (count == 0)
        return names ? fault_set(fault, -EINVAL, "--env is empty; name a folder of environments/")
                     : 0;
    targets_repeat(targets, count);
    for (bytes_t rest = bytes_of(names); bytes_split(&rest, ',', &name); place++) {
        CLEANUP(buffer_free) buffer_t payload = {0};
        if (load_environment(session, name, &payload, fault) < 0)
            return fault_code(fault);
        for (size_t i = place; i < targets->count; i += count) {
            targets->items[i].environment = bytes_string(name);
            buffer_set(&targets->items[i].environment_files, buffer_bytes(&payload));
        }
    }
    return (int)count;
}
