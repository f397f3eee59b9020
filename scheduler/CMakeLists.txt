reflex_component(scheduler SOURCES expiry.c USES store)
reflex_program(reflex-scheduler scheduler bin)
