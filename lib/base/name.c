#include "base/name.h"

#include "base/text.h"

int name_check(bytes_t name, const char *whose, fault_t *fault)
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
                     "'%.*s' cannot be a %s's name: use 1 to %d bytes of UTF-8 without '/', "
                     "'@' or control characters, and do not begin with '.' or '-'",
                     BYTES_FORMAT(bytes_slice(name, 0, 2 * (size_t)NAME_BYTES_MAX)), whose,
                     NAME_BYTES_MAX);
}
