reflex_component(cli
    SOURCES batch.c command.c inputs.c session.c targets.c workspace.c
            commands/catalog.c commands/doctor.c commands/fleet.c commands/init.c commands/metrics.c
            commands/run.c commands/table.c commands/test.c
            local/child.c local/fleet.c local/layout.c local/postgres.c local/supervisor.c
            view/json.c view/junit.c view/logs.c view/run.c view/terminal.c
    USES proto PkgConfig::popt)
set(examples ${PROJECT_SOURCE_DIR}/examples)
reflex_embed(cli starter_files ${examples} ${examples}/reflexes/sandbox/summarize_invoice.py
             ${examples}/tests/reflex/summarize_invoice_tests.py)
reflex_program(reflex cli bin)
