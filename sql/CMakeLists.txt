# Every file is compiled in. queries/*/NAME.sql is the statement SQL_NAME; migrations run in the
# order of their names.
file(GLOB migrations CONFIGURE_DEPENDS migrations/*.sql)
file(GLOB queries CONFIGURE_DEPENDS queries/*/*.sql)

set(names "")
foreach(query ${queries})
    get_filename_component(name ${query} NAME_WE)
    string(APPEND names "    SQL_${name},\n")
endforeach()
file(CONFIGURE OUTPUT include/sql/statements.h CONTENT [[
#pragma once
#include "base/embedded.h"

typedef enum {
@names@    SQL_COUNT,
} statement_t;

extern const embedded_t sql_queries[];
extern const embedded_t sql_migrations[];
]] @ONLY)

add_library(sql STATIC)
target_include_directories(sql PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(sql PUBLIC base)
reflex_embed(sql sql_queries ${CMAKE_CURRENT_SOURCE_DIR}/queries ${queries})
reflex_embed(sql sql_migrations ${CMAKE_CURRENT_SOURCE_DIR}/migrations ${migrations})
