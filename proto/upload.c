#include "proto/upload.h"

#include <sodium.h>

#include "base/chunk_record.h"
#include "base/file.h"
#include "base/tarball.h"
#include "proto/bounds.h"

/* This much of the stream is handled at a time. */
#define WINDOW_BYTES (8 * MIB)

/* Sends those of `count` chunks that the broker lacks. Their hashes are the last in `hashes`.
 * Returns -ESTALE if it lacks one that is absent from `chunks`. */
static int send_missing(client_t *client, const bytes_t *chunks, size_t count, bytes_t hashes,
                        fault_t *fault)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_array(&arguments, "hashes");
    for (size_t at = hashes.size - count * PAYLOAD_HASH_BYTES; at < hashes.size;
         at += PAYLOAD_HASH_BYTES)
        pack_binary(&arguments, NULL, bytes_slice(hashes, at, PAYLOAD_HASH_BYTES));
    pack_end(&arguments);
    pack_end(&arguments);

    CLEANUP(message_destroy) message_t *reply = NULL;
    if (client_call(client, OP_blob_missing, &arguments, &reply, fault) < 0)
        return fault_code(fault);
    const chunk_store_t *store = client_chunks(client);
    WIRE_EACH (missing, message_body(reply), "missing") {
        size_t place = (size_t)wire_as_int(missing);
        if (place < count && !chunks[place].data)
            return fault_set(fault, -ESTALE, "the fleet lacks a part of the repository");
        if (place < count && store->put(store->context, chunks[place], fault) < 0)
            return fault_code(fault);
    }
    return 0;
}

int upload_window(client_t *client, buffer_t *window, bool is_last, buffer_t *hashes,
                  fault_t *fault)
{
    CLEANUP(memory_free) bytes_t *chunks = NULL;
    size_t count = 0;
    bytes_t rest = buffer_bytes(window);
    for (size_t size; (size = tarball_first_chunk(rest, is_last)) > 0;
         rest = bytes_slice(rest, size, SIZE_MAX)) {
        char hash[PAYLOAD_HASH_BYTES];
        crypto_hash_sha256((unsigned char *)hash, (const unsigned char *)rest.data, size);
        buffer_append(hashes, hash, sizeof(hash));
        chunks = memory_grow(chunks, count, sizeof(bytes_t));
        chunks[count++] = bytes_slice(rest, 0, size);
    }
    if (send_missing(client, chunks, count, buffer_bytes(hashes), fault) < 0)
        return fault_code(fault);
    buffer_drop_front(window, window->size - rest.size);
    return 0;
}

/* Uploads the chunks of the whole records at the front of `window`, and drops those records. */
static int upload_records(client_t *client, buffer_t *window, buffer_t *hashes, fault_t *fault)
{
    CLEANUP(memory_free) bytes_t *chunks = memory_new(MISSING_HASHES_MAX, sizeof(bytes_t));
    bytes_t rest = buffer_bytes(window);
    for (size_t count = MISSING_HASHES_MAX; count == MISSING_HASHES_MAX;) {
        chunk_record_t record;
        for (count = 0; count < MISSING_HASHES_MAX && rest.size >= sizeof(record); count++) {
            memcpy(&record, rest.data, sizeof(record));
            if (rest.size - sizeof(record) < record.size)
                break;
            buffer_append(hashes, record.hash, sizeof(record.hash));
            chunks[count] =
                record.size ? bytes_slice(rest, sizeof(record), record.size) : BYTES_NONE;
            rest = bytes_slice(rest, sizeof(record) + record.size, SIZE_MAX);
        }
        if (send_missing(client, chunks, count, buffer_bytes(hashes), fault) < 0)
            return fault_code(fault);
    }
    buffer_drop_front(window, window->size - rest.size);
    return 0;
}

int upload_tarball(client_t *client, int fd, buffer_t *ret_tarball, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t window = {0};
    CLEANUP(buffer_free) buffer_t hashes = {0};
    /* fd_read_all() returns -EFBIG when it has filled a window and the stream has not ended. */
    for (int r = -EFBIG; r == -EFBIG;) {
        r = fd_read_all(fd, WINDOW_BYTES, &window);
        if (r < 0 && r != -EFBIG)
            return fault_set(fault, r, "cannot read the repository: %s", strerror(-r));
        if (upload_records(client, &window, &hashes, fault) < 0)
            return fault_code(fault);
    }
    return payload_make(client_chunks(client), buffer_bytes(&hashes), ret_tarball, fault);
}
