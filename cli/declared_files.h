/* Gathers the files that go to the fleet with a reflex's source. The command parses no Python, so
 * it has the fleet inspect the source, and reads the files that the inspection names. */
#pragma once
#include "base/source_files.h"
#include "cli/session.h"

typedef struct {
    const char *name, *path;
    bytes_t source, payload; /* The payload is the source's. */
} reflex_source_t;

/* Adds the files that the source declares, as far as they exist. It also adds, empty, each file
 * beside the source that is imported but not declared. In either case the fleet then refuses the
 * reflex's runs, and says what to declare. */
int declared_files_gather(session_t *session, const reflex_source_t *reflex, source_files_t *files,
                          fault_t *fault);
