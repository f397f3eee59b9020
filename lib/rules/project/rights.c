#include "rules/project/rights.h"

#include "rules/access.h"

int rights_to_source(const rights_t *self, fault_t *fault)
{
    if (self->is_revoked)
        return fault_set(fault, -EPERM, "the token '%.*s' has been revoked",
                         BYTES_FORMAT(self->token));
    if (self->role >= ROLE_OPERATOR || self->is_listed || (self->may_land && !self->lists_any_bot))
        return 0;
    return fault_set(fault, -EPERM,
                     "the bot '%.*s' may not work on the project '%.*s'; an operator can add it to "
                     "the list in `reflex project set %.*s bots=...`",
                     BYTES_FORMAT(self->token), BYTES_FORMAT(self->project),
                     BYTES_FORMAT(self->project));
}

int rights_to_land(const rights_t *self, bytes_t bot, fault_t *fault)
{
    if (access_to_bot(self->role, self->token, bot, fault) < 0)
        return fault_code(fault);
    if (self->role < ROLE_OPERATOR && !self->may_land)
        return fault_set(fault, -EPERM,
                         "the bot '%.*s' may not land patches; an operator can land them, or allow "
                         "it with `reflex thresholds set %.*s may_land=true`",
                         BYTES_FORMAT(bot), BYTES_FORMAT(bot));
    return rights_to_source(self, fault);
}
