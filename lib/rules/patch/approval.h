/* Decides whether a person's approval of a patch also holds for its retest on a project's branch.
 * Pure.
 *
 * The retest has the same diff, but on another base the same diff can do something else, and a bot
 * may have made its base for just that. So an approval is carried over for one check at a time, and
 * only if the person would be shown nothing new. A rejection is never carried over, since proof on
 * the branch is news whatever it says. */
#pragma once
#include "rules/flow/ruling.h"

/* What a person is shown of one check of a patch. Any of these may be NULL. */
typedef struct {
    const json_t *reasons, *evidence; /* As in the check's ruling. */
    const json_t *lists;              /* The patch's, as findings_lists() gives them. */
    bytes_t base;                     /* The hash of the patch's base. */
} shown_t;

/* Whether a person who has let `seen` through has thereby let `now` through. */
bool approval_holds(shown_t seen, shown_t now, bool bot_chose_base);
