# The scheduler of an imagined next release, for tests/system/test_upgrade.py. It has one more
# migration: the linker takes this table of migrations in place of the one in the library `sql`.
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sql/migrations/*.sql)
add_executable(next-scheduler ${PROJECT_SOURCE_DIR}/scheduler/main.c)
target_link_libraries(next-scheduler PRIVATE scheduler)
reflex_embed(next-scheduler sql_migrations ${PROJECT_SOURCE_DIR}/sql/migrations ${migrations}
             ${CMAKE_CURRENT_SOURCE_DIR}/9999_next.sql)
reflex_instrument(next-scheduler)
