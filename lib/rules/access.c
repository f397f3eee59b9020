#include "rules/access.h"

#include "base/text.h"

int access_to_name(role_t role, bool created_it, bytes_t name, fault_t *fault)
{
    if (role >= ROLE_OPERATOR || created_it)
        return 0;
    return fault_set(fault, -EPERM,
                     "a bot works only under names that it created, and '%.*s' is another's; give "
                     "the file a name of its own",
                     BYTES_FORMAT(name));
}

bool access_may_read(role_t role, bool was_promoted, bool sent_it)
{
    return role >= ROLE_OPERATOR || was_promoted || sent_it;
}

int access_to_source(role_t role, bool was_promoted, bool sent_it, bytes_t name, fault_t *fault)
{
    if (access_may_read(role, was_promoted, sent_it))
        return 0;
    return fault_set(
        fault, -EPERM,
        "a bot reads only what it has sent or what has been promoted, and this version "
        "of '%.*s' is neither; name a verified version, or send a file",
        BYTES_FORMAT(name));
}

bool access_to_every_chunk(role_t role)
{
    return role >= ROLE_OPERATOR;
}

int access_to_bot(role_t role, bytes_t token, bytes_t bot, fault_t *fault)
{
    if (role >= ROLE_OPERATOR || bytes_equal(token, bot))
        return 0;
    return fault_set(fault, -EPERM,
                     "a bot's token is bound to its own name, and this one's is '%.*s', not '%.*s'",
                     BYTES_FORMAT(token), BYTES_FORMAT(bot));
}

int access_to_run(role_t role, class_t class, bytes_t name, fault_t *fault)
{
    if (class == CLASS_ADMIN_ONLY && role < ROLE_ADMIN)
        return fault_set(fault, -EPERM, "%.*s is admin-only, and this token's role is %s",
                         BYTES_FORMAT(name), role_name(role));
    return 0;
}

int access_read_class(bytes_t name, class_t *ret_class, fault_t *fault)
{
    class_t class = class_parse(name);
    if (name.data && (class == CLASS_NONE || class == CLASS_AUTO_GENERATED))
        return fault_set(fault, -EINVAL,
                         "--class must be trusted, restricted or admin-only, not '%.*s'",
                         BYTES_FORMAT(name));
    *ret_class = class;
    return 0;
}

bool access_to_network(role_t role, kind_t kind, class_t class)
{
    if (kinds[kind].is_sealed)
        return false;
    bool needs_person = kind == KIND_TEST || class == CLASS_RESTRICTED;
    return role >= (class == CLASS_ADMIN_ONLY ? ROLE_ADMIN
                    : needs_person            ? ROLE_OPERATOR
                                              : ROLE_BOT);
}

int access_to_decide(role_t role, bool admin_only, fault_t *fault)
{
    if (admin_only && role < ROLE_ADMIN)
        return fault_set(
            fault, -EPERM,
            "only an admin may decide on what is admin-only, and this token's role is %s",
            role_name(role));
    return 0;
}

int access_to_approve(role_t role, bool admin_only, class_t judged, class_t given, fault_t *fault)
{
    if (access_to_decide(role, admin_only || given == CLASS_ADMIN_ONLY, fault) < 0)
        return fault_code(fault);
    if ((given ? given : judged) == CLASS_AUTO_GENERATED)
        return fault_set(
            fault, -EINVAL,
            "what is auto-generated stays in the sandbox until its approver gives it a "
            "class; add --class trusted, restricted or admin-only");
    return 0;
}

int64_t access_strictness(role_t role, int64_t fleets, int64_t asked)
{
    return asked >= 0 && role == ROLE_ADMIN ? asked : MAX(fleets, asked);
}

int access_to_force(role_t role, bytes_t reason, fault_t *fault)
{
    if (role < ROLE_ADMIN)
        return fault_set(fault, -EPERM, "--force needs the role admin, and this token's is %s",
                         role_name(role));
    if (text_trim(reason).size == 0)
        return fault_set(fault, -EINVAL, "--force needs a --reason, for the record");
    return 0;
}

int access_to_replay(role_t role, fault_t *fault)
{
    if (role >= ROLE_OPERATOR)
        return 0;
    return fault_set(
        fault, -EPERM,
        "--replay shows other callers' inputs, so it needs the role operator, and this "
        "token's is %s",
        role_name(role));
}
