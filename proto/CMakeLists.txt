reflex_component(proto
    SOURCES client.c link.c message.c operations.c upload.c wire.c
    USES base PkgConfig::msgpack)
