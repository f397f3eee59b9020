reflex_component(proto
    SOURCES address.c client.c credential.c link.c logs.c message.c operations.c pieces.c port.c run.c
            upload.c wire.c json/reply.c json/write.c
    USES base PkgConfig::msgpack)
