reflex_component(mcp USES proto)
