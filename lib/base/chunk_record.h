/* How reflex-pack hands a tar stream to the command: as one record for each of the stream's chunks
 * (base/tarball.h), in order. Both programs come from one build. */
#pragma once
#include "base/payload.h"

typedef struct {
    unsigned char hash[PAYLOAD_HASH_BYTES];
    /* This many bytes follow, which are the chunk. It is 0 for a chunk whose files have not changed
     * since an earlier run, and were not read again. */
    uint32_t size;
} chunk_record_t;
