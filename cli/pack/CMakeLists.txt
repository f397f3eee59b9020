reflex_component(pack
    SOURCES commit.c contents.c folder.c
    USES base PkgConfig::archive PkgConfig::git2)
reflex_program(reflex-pack pack libexec/reflex)
