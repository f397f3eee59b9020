/* The steps of POST /v1/trees, which stores a repository's tar stream as chunks. The stream
 * passes through a window at a time, and `kept` gathers the hashes of its chunks. */
#include <microhttpd.h>

#include "gateway/api/endpoints.h"
#include "proto/json/write.h"
#include "proto/upload.h"

#define TAR_MAGIC "ustar"
#define TAR_MAGIC_OFFSET 257

static int send_window(exchange_t *self, bool is_last)
{
    /* A compressed stream is refused. It would get round the limit on size, and would share no
     * chunk with the next upload of the same repository. */
    if (self->kept.size == 0 &&
        !bytes_is(bytes_slice(buffer_bytes(&self->body), TAR_MAGIC_OFFSET, strlen(TAR_MAGIC)),
                  TAR_MAGIC))
        return fault_set(
            &self->fault, -EINVAL,
            "the body must be a tar stream of some files, not compressed: such as `git "
            "archive HEAD | curl --data-binary @-` sends");
    return upload_window(self->client, &self->body, is_last, &self->kept, &self->fault);
}

int tree_take_window(exchange_t *self)
{
    return send_window(self, false);
}

int tree_finish(exchange_t *self)
{
    CLEANUP(buffer_free) buffer_t tarball = {0};
    if (send_window(self, true) < 0 ||
        payload_make_reference(client_chunks(self->client), buffer_bytes(&self->kept), &tarball,
                               &self->fault) < 0)
        return fault_code(&self->fault);
    buffer_format(&self->out, "{");
    json_add_key(&self->out, "tree");
    json_add_hex(&self->out, buffer_bytes(&tarball));
    buffer_format(&self->out, "}\n");
    return exchange_answer(self, MHD_HTTP_OK);
}
