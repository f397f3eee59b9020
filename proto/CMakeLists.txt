reflex_component(proto
    SOURCES address.c client.c credential.c link.c message.c operations.c upload.c wire.c
    USES base PkgConfig::msgpack)
