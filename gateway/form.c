#include "gateway/form.h"

#define BUFFER_BYTES (32 * KIB)

struct form {
    struct MHD_PostProcessor *processor;
    exchange_t *exchange;
    buffer_t path;
    uint64_t file_bytes;
};

static enum MHD_Result take_part(void *context, enum MHD_ValueKind kind, const char *key,
                                 const char *filename, const char *type, const char *encoding,
                                 const char *data, uint64_t offset, size_t size)
{
    (void)kind, (void)type, (void)encoding;
    form_t *self = context;
    json_t *parameters = self->exchange->parameters;
    if (string_is(key, "file")) {
        /* An offset that starts again belongs to a second file, which is refused. */
        if (offset != self->file_bytes)
            return MHD_NO;
        self->file_bytes += size;
        buffer_append(&self->exchange->body, data, size);
        if (offset == 0)
            json_object_set_new(parameters, "filename",
                                json_string_nocheck(filename ? filename : ""));
    } else if (string_is(key, "path")) {
        buffer_append(&self->path, data, size);
    }
    return self->path.size <= PATH_BYTES_MAX;
}

static int malformed(const form_t *self)
{
    return fault_set(
        &self->exchange->fault, -EINVAL,
        "the body must be whole multipart/form-data, with one `file` and perhaps a `path`");
}

int form_new(struct MHD_Connection *connection, exchange_t *exchange, form_t **ret_form)
{
    form_t *self = *ret_form = memory_new(1, sizeof(*self));
    *self =
        (form_t){MHD_create_post_processor(connection, BUFFER_BYTES, take_part, self), exchange};
    return self->processor ? 0 : malformed(self);
}

int form_feed(form_t *self, bytes_t piece)
{
    return MHD_post_process(self->processor, piece.data, piece.size) ? 0 : malformed(self);
}

int form_finish(form_t *self)
{
    bool is_whole = MHD_destroy_post_processor(self->processor);
    self->processor = NULL;
    if (self->path.size > 0)
        json_object_set_new(self->exchange->parameters, "path",
                            json_stringn_nocheck(self->path.data, self->path.size));
    return is_whole ? 0 : malformed(self);
}

void form_destroy(form_t **self_p)
{
    if (!*self_p)
        return;
    if ((*self_p)->processor)
        MHD_destroy_post_processor((*self_p)->processor);
    buffer_free(&(*self_p)->path);
    memory_free(self_p);
}
