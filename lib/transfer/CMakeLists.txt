reflex_component(transfer USES base PkgConfig::curl)
