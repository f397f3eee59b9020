/* Decides whether a new version would get more than a person has granted to the one that serves.
 * Pure. Grants are words that are separated by spaces, as the SQL function declared_grants() writes
 * them: secret:NAME, host:NAME, network, memory, model, binary:NAME and package:REQUIREMENT. */
#pragma once
#include "base/vocabulary.h"

typedef struct {
    bytes_t grants; /* It is absent for the serving version if there is none. */
    class_t class;
} granted_t;

/* Appends why a person must decide, if one must.
 *
 * A new secret or host always needs a person. For a version with secrets so does any other new
 * grant, and a class that admits more callers, since each is another way for a value to leave. */
void widening_explain(granted_t candidate, granted_t serving, buffer_t *out);

/* If the version has secrets, appends what its approver should know: which they are, and where its
 * code could send them. */
void widening_describe_exposure(bytes_t grants, buffer_t *out);
