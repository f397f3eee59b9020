reflex_component(store USES base rules sql PkgConfig::pq)
