reflex_component(cli
    SOURCES batch.c command.c help.c inputs.c listing.c repository.c session.c targets.c
            commands/approval.c commands/bot.c commands/build.c commands/catalog.c commands/ci.c
            commands/cleanup.c commands/dashboard.c
            commands/doctor.c commands/fleet.c commands/init.c commands/metrics.c commands/patch.c
            commands/promote.c commands/regression.c commands/report.c commands/run.c
            commands/simulate.c commands/table.c commands/test.c commands/thresholds.c
            commands/options.c commands/token.c commands/version.c commands/worker.c
            commands/resident/asking.c commands/resident/box.c commands/resident/files.c
            commands/resident/service.c
            local/child.c local/fleet.c local/layout.c local/leftovers.c local/postgres.c
            local/supervisor.c
            view/comparison.c view/diff.c view/json.c view/junit.c view/logs.c view/patch.c
            view/promotion.c view/run.c view/shards.c view/table.c view/terminal.c
            view/thresholds.c
            workspace/bundles.c workspace/derived.c workspace/placement.c workspace/workspace.c
    USES proto PkgConfig::popt)
set(examples ${PROJECT_SOURCE_DIR}/examples)
reflex_embed(cli starter_files ${examples} ${examples}/reflexes/sandbox/summarize_invoice.py
             ${examples}/tests/reflex/summarize_invoice_tests.py
             ${examples}/environments/dev/inputs.json ${examples}/environments/prod/inputs.json
             ${examples}/config/self_coding_thresholds.yaml)
reflex_program(reflex cli bin)
