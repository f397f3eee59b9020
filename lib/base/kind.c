#include "base/kind.h"

const kind_traits_t kinds[KIND_COUNT] = {
#define KIND(identifier, name, decoder, ...) [KIND_##identifier] = {name, __VA_ARGS__},
#include "base/kinds.def"
#undef KIND
};

kind_t kind_parse(bytes_t name)
{
    kind_t kind = KIND_COUNT - 1;
    while (kind != KIND_NONE && !bytes_is(name, kinds[kind].name))
        kind--;
    return kind;
}
