reflex_component(model SOURCES model.c USES transfer)
