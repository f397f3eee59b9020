reflex_component(rules
    SOURCES access.c allowance.c retag.c stage.c trust.c version.c
            stages/approval.c stages/edge_cases.c stages/regression.c stages/resources.c
            stages/security.c stages/tests.c
    USES base)
