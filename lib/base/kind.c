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

static void add_own_preloads(const kind_traits_t *kind, buffer_t *modules)
{
    if (kind->module)
        buffer_join(modules, " ", bytes_of(kind->module));
    if (kind->preload)
        buffer_join(modules, " ", bytes_of(kind->preload));
}

void kind_add_preloads(const kind_traits_t *kind, buffer_t *modules)
{
    if (kind->zygote == ZYGOTE_OF_ITS_OWN) {
        add_own_preloads(kind, modules);
        return;
    }
    for (const kind_traits_t *other = kinds; other < kinds + KIND_COUNT; other++)
        if (other->zygote == kind->zygote)
            add_own_preloads(other, modules);
}
