/* Decides who may do what to a particular reflex, version or bot. The table of operations has
 * already checked the caller's role by then. The broker looks up the facts and passes them in, so
 * these functions are pure.
 *
 * A function that takes a fault returns -EPERM, or -EINVAL for an unacceptable class, with a
 * message that says what would be allowed. */
#pragma once
#include "base/fault.h"
#include "base/vocabulary.h"

/* Checks that the caller may run in the sandbox, promote or pin under `name`. `created_it` is
 * whether the caller's token created that name. */
int access_to_name(role_t role, bool created_it, bytes_t name, fault_t *fault);

/* Whether the caller may read a source, or anything that reveals its content: its summary, its
 * hash, a diff, a verdict's evidence, or the result of running it. `sent_it` is whether the
 * caller's token has sent that content. */
bool access_may_read(role_t role, bool was_promoted, bool sent_it);
/* As access_may_read(), but with a refusal, for a request that cannot be answered without the
 * source. */
int access_to_source(role_t role, bool was_promoted, bool sent_it, bytes_t name, fault_t *fault);

/* Whether a chunk's hash is enough to use the chunk. Otherwise the token must have sent the chunk,
 * or have been told of it in a reply. */
bool access_to_every_chunk(role_t role);

/* Checks that the token named `token` may act as the bot named `bot`. */
int access_to_bot(role_t role, bytes_t token, bytes_t bot, fault_t *fault);

/* Checks that the caller may run a verified version that has this class. */
int access_to_run(role_t role, class_t class, bytes_t name, fault_t *fault);

/* Whether a sandbox job gets the network, given that a person has allowed it to the job's version.
 * `class` is the version's class if it is verified.
 *
 * A test job needs an operator, because the person allowed the reflex and not its tests. The class
 * counts here too, so that the sandbox is no way round it. */
bool access_to_network(role_t role, kind_t kind, class_t class);

/* Checks that the caller may approve, release or roll back. `admin_only` is whether any of the
 * versions concerned is admin-only. */
int access_to_decide(role_t role, bool admin_only, fault_t *fault);

/* Parses the class that a person gives a version. An absent `name` gives CLASS_NONE. */
int access_read_class(bytes_t name, class_t *ret_class, fault_t *fault);

/* Checks that the caller may approve a version. `judged` is the class that the version would get,
 * and `given` is the class that the approver names instead, or CLASS_NONE. */
int access_to_approve(role_t role, bool admin_only, class_t judged, class_t given, fault_t *fault);

/* Returns the strictness that a stage runs with, where more is stricter. Anyone may ask for more
 * than the fleet's setting, `fleets`, and only an admin for less. `asked` is negative if the
 * request names none. */
int64_t access_strictness(role_t role, int64_t fleets, int64_t asked);

/* Skipping a stage or overruling a verdict takes an admin, who must give a reason. */
int access_to_force(role_t role, bytes_t reason, fault_t *fault);

/* Checks that the caller may have a version tried on other callers' real inputs. */
int access_to_replay(role_t role, fault_t *fault);
