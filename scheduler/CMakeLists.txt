reflex_component(scheduler USES store model)
reflex_program(reflex-scheduler scheduler bin)
