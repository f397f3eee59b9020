#include "base/tarball.h"

#include <sodium.h>

#include "base/file.h"

/* Tar pads every file to whole blocks, so a change in one file moves the later files by whole
 * blocks. Cuts therefore need to be considered only between blocks. */
#define BLOCK_BYTES 512
#define CHUNK_BYTES_MIN (32 * KIB)
#define BLOCKS_PER_CUT 128

/* A chunk ends after about one block in BLOCKS_PER_CUT, chosen by the block's hash. The key is all
 * zeros, so every client cuts in the same places. */
static bool ends_chunk(const char *block)
{
    static const unsigned char key[crypto_shorthash_KEYBYTES];
    unsigned char hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const unsigned char *)block, BLOCK_BYTES, key);
    return hash[0] % BLOCKS_PER_CUT == 0;
}

size_t tarball_first_chunk(bytes_t stream, bool is_whole)
{
    for (size_t size = CHUNK_BYTES_MIN; size <= stream.size; size += BLOCK_BYTES)
        if (size == PAYLOAD_CHUNK_BYTES || ends_chunk(stream.data + size - BLOCK_BYTES))
            return size;
    return is_whole ? stream.size : 0;
}

int tarball_write(const chunk_store_t *store, bytes_t tarball, int fd, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t hashes = {0};
    CLEANUP(buffer_free) buffer_t chunk = {0};
    if (payload_read(store, tarball, &hashes, fault) < 0)
        return fault_code(fault);
    for (size_t at = 0; at < hashes.size; at += PAYLOAD_HASH_BYTES) {
        buffer_set(&chunk, bytes_of(""));
        if (store->get(store->context, bytes_slice(buffer_bytes(&hashes), at, PAYLOAD_HASH_BYTES),
                       &chunk, fault) < 0)
            return fault_code(fault);
        int r = fd_write_all(fd, buffer_bytes(&chunk));
        if (r < 0)
            return fault_set(fault, r, "cannot write the repository: %s", strerror(-r));
    }
    return 0;
}

int tarball_check_size(int64_t bytes, int64_t repo_mb, fault_t *fault)
{
    if (bytes <= repo_mb * MIB)
        return 0;
    return fault_set(fault, -E2BIG,
                     "the repository is larger than the limit of %" PRId64
                     " MiB; leave its large files out, or raise REFLEX_REPO_MB",
                     repo_mb);
}
