/* Besides what the sanitizers find, each target asserts what the code after its decoder relies on.
 */
#pragma once
#include "base/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline uint8_t take_byte(bytes_t *rest)
{
    uint8_t byte = rest->size > 0 ? (uint8_t)rest->data[0] : 0;
    *rest = bytes_slice(*rest, 1, SIZE_MAX);
    return byte;
}
