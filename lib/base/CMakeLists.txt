reflex_component(base
    SOURCES account.c base.c bytes.c cgroups.c diff.c fault.c file.c json_compare.c json_scan.c
            labels.c log.c mailbox.c manual.c name.c payload.c process.c settings.c spawn.c tarball.c text.c
            tree.c vocabulary.c
    USES PkgConfig::czmq PkgConfig::jansson PkgConfig::sodium Threads::Threads m)
target_include_directories(base SYSTEM PRIVATE ${git2_INCLUDE_DIRS})
