"""The jobs that read a reflex's source and execute none of it."""
