reflex_component(proto
    SOURCES client.c link.c message.c name.c operations.c wire.c
    USES base PkgConfig::msgpack)
