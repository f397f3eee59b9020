#include "store/repository.h"

#include "base/tarball.h"
#include "store/chunk.h"

int repository_check(db_t *db, bytes_t tarball, fault_t *fault)
{
    bytes_t hashes;
    if (chunk_read(db, tarball, &hashes, fault) < 0)
        return fault_set(fault, -ENOENT, REPOSITORY_UNKNOWN);
    row_t measured = db_query(db, tarball_measure, value_binary(hashes));
    if (hashes.size == 0 || row_number(measured, "missing") > 0)
        return fault_set(fault, -ENOENT, REPOSITORY_UNKNOWN);
    return tarball_check_size(row_number(measured, "bytes"), db_settings(db)->repo_mb, fault);
}
