reflex_component(flows USES store)
