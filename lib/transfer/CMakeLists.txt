reflex_component(transfer SOURCES transfer.c USES base PkgConfig::curl)
