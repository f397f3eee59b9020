#include "base/payload.h"

#include <endian.h>
#include <sodium.h>

#define HEADER_BYTES 9

bool payload_is_reference(bytes_t payload)
{
    return payload.size > 0 && payload.data[0] == '\0';
}

int64_t payload_size(bytes_t payload)
{
    if (!payload_is_reference(payload) || payload.size < HEADER_BYTES)
        return (int64_t)payload.size;
    uint64_t size;
    memcpy(&size, payload.data + 1, sizeof(size));
    return (int64_t)be64toh(size);
}

bool payload_is_valid(bytes_t payload)
{
    if (!payload_is_reference(payload))
        return payload.size <= PAYLOAD_INLINE_MAX;
    int64_t size = payload_size(payload);
    return size > 0 &&
           (int64_t)payload.size ==
               HEADER_BYTES + ((size - 1) / PAYLOAD_CHUNK_BYTES + 1) * PAYLOAD_HASH_BYTES;
}

int payload_make(const chunk_store_t *store, bytes_t value, buffer_t *out, fault_t *fault)
{
    if (value.size <= PAYLOAD_INLINE_MAX && !payload_is_reference(value)) {
        buffer_set(out, value);
        return 0;
    }
    return payload_make_reference(store, value, out, fault);
}

int payload_make_reference(const chunk_store_t *store, bytes_t value, buffer_t *out, fault_t *fault)
{
    uint64_t size = htobe64(value.size);
    buffer_set(out, (bytes_t){"", 1});
    buffer_append(out, &size, sizeof(size));
    for (size_t offset = 0; offset < value.size; offset += PAYLOAD_CHUNK_BYTES) {
        bytes_t chunk = bytes_slice(value, offset, PAYLOAD_CHUNK_BYTES);
        int r = store->put(store->context, chunk, fault);
        if (r < 0)
            return r;
        unsigned char hash[PAYLOAD_HASH_BYTES];
        crypto_hash_sha256(hash, (const unsigned char *)chunk.data, chunk.size);
        buffer_append(out, hash, sizeof(hash));
    }
    return 0;
}

int payload_read(const chunk_store_t *store, bytes_t payload, buffer_t *out, fault_t *fault)
{
    if (!payload_is_valid(payload))
        return fault_set(fault, -EINVAL, "a malformed blob reference");
    if (!payload_is_reference(payload)) {
        buffer_set(out, payload);
        return 0;
    }
    buffer_set(out, bytes_of(""));
    for (size_t offset = HEADER_BYTES; offset < payload.size; offset += PAYLOAD_HASH_BYTES) {
        int r = store->get(store->context, bytes_slice(payload, offset, PAYLOAD_HASH_BYTES), out,
                           fault);
        if (r < 0)
            return r;
    }
    if ((int64_t)out->size != payload_size(payload))
        return fault_set(fault, -EINVAL, "a blob's chunks do not add up to its size");
    return 0;
}
