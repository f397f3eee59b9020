reflex_component(base USES PkgConfig::czmq PkgConfig::jansson PkgConfig::sodium PkgConfig::systemd
                 unistring Threads::Threads m)
target_include_directories(base SYSTEM PRIVATE ${git2_INCLUDE_DIRS})
