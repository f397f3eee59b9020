reflex_component(rules SOURCES allowance.c trust.c version.c USES base)
