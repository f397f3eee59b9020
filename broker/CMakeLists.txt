reflex_component(broker USES proto flows)
reflex_program(reflex-broker broker bin)
