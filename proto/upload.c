#include "proto/upload.h"

#include <sodium.h>

#include "base/file.h"
#include "base/tarball.h"

/* This much of the stream is handled at a time. It has far fewer chunks than MISSING_HASHES_MAX. */
#define WINDOW_BYTES (8 * MIB)

int upload_window(client_t *client, buffer_t *window, bool is_last, buffer_t *hashes,
                  fault_t *fault)
{
    CLEANUP(memory_free) bytes_t *chunks = NULL;
    CLEANUP(packer_free) packer_t arguments = {0};
    size_t count = 0;
    bytes_t rest = buffer_bytes(window);
    pack_map(&arguments, NULL);
    pack_array(&arguments, "hashes");
    for (size_t size; (size = tarball_first_chunk(rest, is_last)) > 0;
         rest = bytes_slice(rest, size, SIZE_MAX)) {
        char hash[PAYLOAD_HASH_BYTES];
        crypto_hash_sha256((unsigned char *)hash, (const unsigned char *)rest.data, size);
        buffer_append(hashes, hash, sizeof(hash));
        pack_binary(&arguments, NULL, (bytes_t){hash, sizeof(hash)});
        chunks = memory_grow(chunks, count, sizeof(bytes_t));
        chunks[count++] = bytes_slice(rest, 0, size);
    }
    pack_end(&arguments);
    pack_end(&arguments);

    CLEANUP(message_destroy) message_t *reply = NULL;
    if (client_call(client, OP_blob_missing, &arguments, &reply, fault) < 0)
        return fault_code(fault);
    const chunk_store_t *store = client_chunks(client);
    WIRE_EACH (place, message_body(reply), "missing")
        if ((size_t)wire_as_int(place) < count &&
            store->put(store->context, chunks[wire_as_int(place)], fault) < 0)
            return fault_code(fault);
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
        if (upload_window(client, &window, r == 0, &hashes, fault) < 0)
            return fault_code(fault);
    }
    return payload_make(client_chunks(client), buffer_bytes(&hashes), ret_tarball, fault);
}
