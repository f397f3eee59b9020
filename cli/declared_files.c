#include "cli/declared_files.h"

#include <ctype.h>

#include "base/file.h"
#include "cli/workspace/beside.h"

#define IMPORT_LINE_BYTES_MAX 1000

typedef struct {
    session_t *session;
    const reflex_source_t *reflex;
    const char *folder;
    source_files_t *files;
} gathering_t;

/* Whether the folder has this file, which is neither the reflex nor among its files so far. */
static bool has_other(const gathering_t *self, const char *inside)
{
    CLEANUP(memory_free) char *own = string_format("%s.py", self->reflex->name);
    CLEANUP(memory_free) char *path = string_format("%s/%s", self->folder, inside);
    return !string_is(inside, own) && !source_files_find(self->files, inside).data &&
           access(path, F_OK) == 0;
}

static bool names_neighbour(const gathering_t *self, bytes_t line)
{
    for (size_t start = 0, end = 0; start < line.size; start = ++end) {
        while (end < line.size && (isalnum((unsigned char)line.data[end]) ||
                                   line.data[end] == '_' || line.data[end] & 0x80))
            end++;
        bytes_t word = bytes_slice(line, start, end - start);
        CLEANUP(memory_free) char *module = string_format("%.*s.py", BYTES_FORMAT(word));
        CLEANUP(memory_free) char *package = string_format("%.*s/", BYTES_FORMAT(word));
        if (word.size > 0 && (has_other(self, module) || has_other(self, package)))
            return true;
    }
    return false;
}

/* This search of the text only spares most reflexes a question to the fleet. */
static bool may_import_neighbour(const gathering_t *self, bytes_t code)
{
    for (bytes_t line; bytes_split(&code, '\n', &line);) {
        line = bytes_slice(line, 0, IMPORT_LINE_BYTES_MAX);
        if (memmem(line.data, line.size, "import", strlen("import")) && names_neighbour(self, line))
            return true;
    }
    return false;
}

static bool helpers_may_import_neighbour(const gathering_t *self)
{
    for (size_t i = 0; i < self->files->count; i++) {
        const source_file_t *file = &self->files->items[i];
        if (source_file_is_module(file->path) &&
            may_import_neighbour(self, buffer_bytes(&file->content)))
            return true;
    }
    return false;
}

/* Has the source inspected with the files so far. If that fails, the reply lists nothing, and the
 * reflex's runs meet the same failure and report it. */
static int inspect(const gathering_t *self, message_t **reply_p, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t tree = {0};
    CLEANUP(packer_free) packer_t request = {0};
    if (source_files_store(self->files, client_chunks(self->session->client), &tree, fault) < 0)
        return fault_code(fault);
    pack_map(&request, NULL);
    pack_string(&request, "name", self->reflex->name);
    pack_binary(&request, "source", self->reflex->payload);
    pack_binary(&request, "files", buffer_bytes(&tree));
    pack_end(&request);
    message_destroy(reply_p);
    int r = session_call(self->session, OP_inspection_request, &request, reply_p, fault);
    while (r == 0 && bytes_is(wire_bytes(message_body(*reply_p), "state"), "running")) {
        CLEANUP(packer_free) packer_t wait = {0};
        pack_map(&wait, NULL);
        pack_int(&wait, "id", wire_int(message_body(*reply_p), "id"));
        pack_int(&wait, "wait_ms", CLIENT_WAIT_MS);
        pack_end(&wait);
        message_destroy(reply_p);
        r = session_call(self->session, OP_inspection_get, &wait, reply_p, fault);
        if (r == 0 && wire_bool(message_body(*reply_p), "pending"))
            session_count_empty_wait(self->session);
    }
    return r;
}

static int add_declared(const gathering_t *self, wire_t *inspection, fault_t *fault)
{
    WIRE_EACH (item, inspection, "files") {
        CLEANUP(memory_free) char *inside = bytes_string(wire_as_bytes(item));
        int r = beside_read(self->folder, inside, self->files, fault);
        if (r < 0 && r != -ENOENT)
            return r;
    }
    return 0;
}

static int add_undeclared(const gathering_t *self, wire_t *inspection, fault_t *fault)
{
    static const char *const endings[] = {".py", "/__init__.py"};
    WIRE_EACH (item, inspection, "imports") {
        CLEANUP(memory_free) char *stem = bytes_string(wire_as_bytes(item));
        for (char *dot = stem; (dot = strchr(dot, '.'));)
            *dot = '/';
        for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
            CLEANUP(memory_free) char *inside = string_format("%s%s", stem, endings[i]);
            if (has_other(self, inside) &&
                source_files_add(self->files, inside, BYTES_NONE, fault) < 0)
                return fault_code(fault);
        }
    }
    return 0;
}

int declared_files_gather(session_t *session, const reflex_source_t *reflex, source_files_t *files,
                          fault_t *fault)
{
    CLEANUP(memory_free) char *folder = beside_folder(reflex->path);
    const gathering_t self = {session, reflex, folder, files};
    if (!beside_may_be_declared(reflex->source) && !may_import_neighbour(&self, reflex->source))
        return 0;
    CLEANUP(message_destroy) message_t *reply = NULL;
    if (inspect(&self, &reply, fault) < 0 || add_declared(&self, message_body(reply), fault) < 0 ||
        (helpers_may_import_neighbour(&self) && inspect(&self, &reply, fault) < 0))
        return fault_code(fault);
    return add_undeclared(&self, message_body(reply), fault);
}
