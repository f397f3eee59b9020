reflex_component(cli EXCEPT pack commands USES proto mcp PkgConfig::popt)
# For its header alone: cli/local/snapshot.c loads libpq when it is needed.
target_include_directories(cli SYSTEM PRIVATE ${pq_INCLUDE_DIRS})
set(examples ${PROJECT_SOURCE_DIR}/examples)
reflex_embed(cli starter_files ${examples} ${examples}/reflexes/sandbox/summarize_invoice.py
             ${examples}/tests/reflex/summarize_invoice_tests.py
             ${examples}/environments/dev/inputs.json ${examples}/environments/prod/inputs.json
             ${examples}/config/self_coding_thresholds.yaml)
reflex_program(reflex cli bin)
# Nothing refers to a command's file, so the linker would leave it out if it were in the library.
file(GLOB_RECURSE commands CONFIGURE_DEPENDS commands/*.c)
target_sources(reflex PRIVATE ${commands})
