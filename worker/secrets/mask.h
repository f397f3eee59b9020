/* Hides a job's secrets in what the job prints or returns. The slot does this, outside the cell and
 * before anything leaves the worker. It guards against accidents: a job that means to give a secret
 * away can encode it in a way of its own. Pure.
 *
 * Programs often show only a part of a value, as pytest does in a failed assertion. So a mask hides
 * any MASK_PIECE_BYTES bytes in a row of any form of a secret (forms.h), and a shorter form whole.
 *
 * A null mask is that of a job with no secrets. The functions accept it, and then change nothing.
 */
#pragma once
#include "base/bytes.h"

#define MASK_PIECE_BYTES 12
/* Text gets this in the place of each stretch that is hidden, whatever its length. */
#define MASK_MARK "***"

typedef struct mask mask_t;

/* `secrets` is a JSON object of the values by their names. Returns NULL if it is absent. */
mask_t *mask_new(bytes_t secrets);
void mask_destroy(mask_t **self_p);

/* Masks a stream that comes in pieces. The result does not depend on where it was cut. A stream
 * starts as {mask}. */
typedef struct {
    const mask_t *mask;
    buffer_t held; /* The stream's end, which may yet turn out to begin a secret. */
    buffer_t out;
    size_t hidden;  /* How many of the held bytes are already known to be hidden. */
    bool is_hiding; /* The last byte that was passed was hidden, so its mark has been written. */
} mask_stream_t;

/* Both return what may now be passed on, which lasts until the next call. */
bytes_t mask_stream_add(mask_stream_t *self, bytes_t data);
bytes_t mask_stream_end(mask_stream_t *self);
void mask_stream_free(mask_stream_t *self);

/* Masks a whole text. */
void mask_text(const mask_t *self, buffer_t *text);
/* Masks what each string in JSON text decodes to. A number that holds a secret becomes a string.
 * All else stays as it was written. */
void mask_json(const mask_t *self, buffer_t *json);

/* Whether the bytes hold a whole secret or a long piece of one. A short piece does not count, since
 * it may be a URL's scheme and host, or the first line of a key, which are no secret. */
bool mask_finds_secret(const mask_t *self, bytes_t bytes);
/* Overwrites with asterisks all that mask_text() would hide, so that a file keeps its layout. */
void mask_overwrite(const mask_t *self, buffer_t *content);
