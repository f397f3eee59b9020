reflex_component(pack USES base PkgConfig::archive PkgConfig::git2)
reflex_program(reflex-pack pack libexec/reflex)
