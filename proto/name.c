#include "proto/name.h"

#include "base/text.h"
#include "proto/bounds.h"

int name_check(bytes_t name, fault_t *fault)
{
    bool valid = name.size > 0 && name.size <= NAME_BYTES_MAX && text_is_clean(name) &&
                 !strchr(".-", name.data[0]);
    for (size_t i = 0; valid && i < name.size; i++)
        valid = !strchr("/@\t\r\n", name.data[i]);
    CLEANUP(buffer_free) buffer_t printable = {0};
    if (valid)
        text_add_printable(&printable, name);
    if (valid && printable.size == name.size)
        return 0;
    return fault_set(fault, -EINVAL,
                     "'%.*s' cannot be a reflex's name: use 1 to %d bytes of UTF-8 without '/', "
                     "'@' or control characters, and do not begin with '.' or '-'",
                     BYTES_FORMAT(bytes_slice(name, 0, 2 * (size_t)NAME_BYTES_MAX)),
                     NAME_BYTES_MAX);
}
