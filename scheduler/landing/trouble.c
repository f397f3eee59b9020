#include "scheduler/landing/trouble.h"

#include "base/log.h"

static int store(const claim_t *claim, const char *trouble, bool replaces, fault_t *fault)
{
    db_t *db = claim_begin(claim);
    row_t project = db_query(db, lander_set_trouble, value_number(claim->project_id),
                             value_string(trouble), value_number(replaces));
    CLEANUP(memory_free) char *name = bytes_string(row_bytes(project, "name"));
    bool was_troubled = row_number(project, "was_troubled");
    if (claim_commit(claim, db, 0, fault) < 0)
        return fault_code(fault);
    if (trouble && !was_troubled)
        log_warning("project_held", "the project %s is held up: %s", name, trouble);
    else if (!trouble && was_troubled)
        log_info("project_resumed", "nothing holds up the project %s any more", name);
    return 0;
}

int trouble_set(const claim_t *claim, const char *trouble, fault_t *fault)
{
    return store(claim, trouble, true, fault);
}

int trouble_suggest(const claim_t *claim, const char *trouble, fault_t *fault)
{
    return store(claim, trouble, false, fault);
}

fault_t trouble_with_name(const fault_t *fault, const char *project)
{
    static const char placeholder[] = "PROJECT";
    const char *command = strstr(fault->message, "`reflex ");
    const char *place = command && project ? strstr(command, placeholder) : NULL;
    fault_t named = *fault;
    if (place && !memchr(command + 1, '`', (size_t)(place - command - 1)))
        fault_write(&named, fault->code, "%.*s%s%s", (int)(place - fault->message), fault->message,
                    project, place + strlen(placeholder));
    return named;
}
