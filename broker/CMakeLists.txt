reflex_component(broker USES proto store)
reflex_program(reflex-broker broker bin)
