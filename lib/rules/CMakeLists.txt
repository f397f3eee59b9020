reflex_component(rules
    SOURCES access.c allowance.c retag.c stage.c trust.c version.c yaml_text.c
            stages/approval.c stages/edge_cases.c stages/regression.c stages/resources.c
            stages/security.c stages/tests.c
            bot/health.c bot/limits.c bot/policy.c bot/thresholds.c bot/thresholds_file.c
            bot/words.c
            model/draft.c model/prompts.c
            patch/case.c patch/findings.c patch/hearing.c patch/judge.c patch/paths.c
            patch/suspects.c patch/weigh.c
            service/plan.c service/trend.c
    USES base PkgConfig::yaml)
