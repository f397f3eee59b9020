#include "base/vocabulary.h"

static const char *const outcomes[OUTCOME_COUNT] = {
    [OUTCOME_OK] = "ok",
    [OUTCOME_ERROR] = "error",
    [OUTCOME_TIMEOUT] = "timeout",
    [OUTCOME_MEMORY] = "memory",
    [OUTCOME_VIOLATION] = "violation",
    [OUTCOME_CRASHED] = "crashed",
    [OUTCOME_REJECTED] = "rejected",
    [OUTCOME_REFUSED] = "refused",
    [OUTCOME_CANCELLED] = "cancelled",
    [OUTCOME_LOST] = "lost",
};

static const char *const roles[ROLE_COUNT] = {
    [ROLE_BOT] = "bot",
    [ROLE_OPERATOR] = "operator",
    [ROLE_ADMIN] = "admin",
};

static const char *const classes[CLASS_COUNT] = {
    [CLASS_TRUSTED] = "trusted",
    [CLASS_RESTRICTED] = "restricted",
    [CLASS_ADMIN_ONLY] = "admin-only",
    [CLASS_AUTO_GENERATED] = "auto-generated",
};

static int find(const char *const *names, int count, bytes_t name)
{
    for (int i = 1; i < count; i++)
        if (bytes_is(name, names[i]))
            return i;
    return 0;
}

const char *outcome_name(outcome_t outcome)
{
    return outcomes[outcome];
}

outcome_t outcome_parse(bytes_t name)
{
    return find(outcomes, OUTCOME_COUNT, name);
}

const char *role_name(role_t role)
{
    return roles[role];
}

role_t role_parse(bytes_t name)
{
    return find(roles, ROLE_COUNT, name);
}

bool needs_have_effects(bytes_t needs)
{
    return bytes_has_word(needs, bytes_of(NEED_NETWORK)) ||
           bytes_has_word(needs, bytes_of(NEED_HOSTS)) ||
           bytes_has_word(needs, bytes_of(NEED_MEMORY));
}

const char *class_name(class_t class)
{
    return classes[class];
}

class_t class_parse(bytes_t name)
{
    return find(classes, CLASS_COUNT, name);
}
