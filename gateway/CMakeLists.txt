reflex_component(gateway USES proto mcp PkgConfig::microhttpd)
file(GLOB_RECURSE dashboard_files CONFIGURE_DEPENDS dashboard/*)
reflex_embed(gateway dashboard_files ${CMAKE_CURRENT_SOURCE_DIR}/dashboard ${dashboard_files})
reflex_program(reflex-gateway gateway bin)
