reflex_component(rules USES base PkgConfig::yaml)
