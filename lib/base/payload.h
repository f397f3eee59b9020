/* A payload stands for a value of any size, such as a source or an output, in a small message or
 * row. Clients, brokers and workers all make and read payloads.
 *
 * A value that is short and does not begin with NUL is its own payload. Any other has a reference
 * to a blob: a NUL, the size as 8 big-endian bytes, and the SHA-256 of each chunk in order. Chunks
 * are stored under their hash, so sending one twice is harmless and none can be forged.
 * The SQL function fleet.payload_bytes() reads the same format. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

#define PAYLOAD_INLINE_MAX (4 * KIB)
#define PAYLOAD_CHUNK_BYTES (768 * KIB)
/* The largest value whose reference is sure to fit in PAYLOAD_INLINE_MAX. */
#define PAYLOAD_VALUE_MAX (64 * MIB)
#define PAYLOAD_HASH_BYTES 32

/* Where chunks are kept. In a broker or a scheduler that is the database, and in a client or a
 * worker it is a broker. */
typedef struct {
    int (*put)(void *context, bytes_t chunk, fault_t *fault);
    int (*get)(void *context, bytes_t hash, buffer_t *out, fault_t *fault); /* appends to `out` */
    void *context;
} chunk_store_t;

bool payload_is_reference(bytes_t payload);
bool payload_is_valid(bytes_t payload);
/* Returns the size of the value that the payload stands for. */
int64_t payload_size(bytes_t payload);

/* payload_make() turns a value into a payload, and stores its chunks if it needs any.
 * payload_read() turns a payload back into its value. Both replace the contents of `out`, and both
 * give absent for absent. */
int payload_make(const chunk_store_t *store, bytes_t value, buffer_t *out, fault_t *fault);
int payload_read(const chunk_store_t *store, bytes_t payload, buffer_t *out, fault_t *fault);
/* As payload_make(), but stores even a short value as chunks. The value must not be empty. */
int payload_make_reference(const chunk_store_t *store, bytes_t value, buffer_t *out,
                           fault_t *fault);
