"""The two kinds of Subject, a patch and a reflex, and the processes in which their code runs."""
