reflex_component(scheduler USES flows model)
reflex_program(reflex-scheduler scheduler bin)
