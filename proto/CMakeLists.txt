reflex_component(proto USES base msgpack PkgConfig::uuid)
