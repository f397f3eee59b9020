reflex_component(model USES transfer)
