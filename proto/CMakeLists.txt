reflex_component(proto USES base PkgConfig::msgpack)
