/* The steps of GET /v1/reflexes/{name}/diff. They fetch the source of two versions from a
 * broker, one after the other, and answer with the diff. `kept` holds the reply about the
 * older version meanwhile. */
#include "base/diff.h"

#include <microhttpd.h>

#include "gateway/api/endpoints.h"
#include "proto/json/write.h"

static int ask_for_source(exchange_t *self, const char *version_key, step_t *next)
{
    packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_value(&arguments, "name", wire_get(self->arguments, "name"));
    pack_value(&arguments, "version", wire_get(self->arguments, version_key));
    return exchange_ask(self, OP_reflex_source, &arguments, next);
}

static int read_source(exchange_t *self, wire_t *reply, source_bundle_t *out)
{
    return source_bundle_fetch(out, client_chunks(self->client), wire_bytes(reply, "source"),
                               wire_bytes(reply, "files"), &self->fault);
}

static int give_diff(exchange_t *self)
{
    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked older = {0};
    CLEANUP(source_bundle_free) source_bundle_t old = {0};
    CLEANUP(source_bundle_free) source_bundle_t new = {0};
    CLEANUP(buffer_free) buffer_t diff = {0};
    buffer_add(&diff, bytes_of(""));
    if ((self->kept.data &&
         (wire_decode(buffer_bytes(&self->kept), &older, NULL, &self->fault) < 0 ||
          read_source(self, &older.data, &old) < 0)) ||
        read_source(self, exchange_reply(self), &new) < 0 ||
        diff_make(wire_bytes(self->arguments, "name"),
                  (diff_side_t){wire_bytes(self->arguments, "from"), &old},
                  (diff_side_t){wire_bytes(exchange_reply(self), "version"), &new}, &diff,
                  &self->fault) < 0)
        return fault_code(&self->fault);
    buffer_format(&self->out, "{");
    json_add_text(&self->out, "diff", buffer_bytes(&diff));
    buffer_format(&self->out, "}\n");
    return exchange_answer(self, MHD_HTTP_OK);
}

static int keep_older(exchange_t *self)
{
    CLEANUP(packer_free) packer_t reply = {0};
    pack_value(&reply, NULL, exchange_reply(self));
    buffer_set(&self->kept, packer_bytes(&reply));
    return ask_for_source(self, "version", give_diff);
}

int reflex_diff(exchange_t *self)
{
    return wire_get(self->arguments, "from") ? ask_for_source(self, "from", keep_older)
                                             : ask_for_source(self, "version", give_diff);
}
