#include "base/tarball.h"

#include <sodium.h>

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

int tarball_check_size(int64_t bytes, int64_t repo_mb, fault_t *fault)
{
    if (bytes <= repo_mb * MIB)
        return 0;
    return fault_set(fault, -E2BIG,
                     "the repository is larger than the limit of %" PRId64
                     " MiB; leave its large files out, or raise REFLEX_REPO_MB",
                     repo_mb);
}
