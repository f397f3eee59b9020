reflex_component(gateway
    SOURCES budget.c crew.c exchange.c form.c linger.c relay.c request.c server.c visit.c
            api/arguments.c api/diff.c api/endpoints.c api/events.c api/metrics.c api/openapi.c
            api/pages.c api/runs.c api/transfers.c api/trees.c
    USES proto PkgConfig::microhttpd)
file(GLOB_RECURSE dashboard_files CONFIGURE_DEPENDS dashboard/*)
reflex_embed(gateway dashboard_files ${CMAKE_CURRENT_SOURCE_DIR}/dashboard ${dashboard_files})
reflex_program(reflex-gateway gateway bin)
