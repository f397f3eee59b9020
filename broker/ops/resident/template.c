/* The handlers of template.*. A template is what a box starts from: a language, packages and an
 * amount of memory. */
#include "broker/ops/resident/residents.h"
#include "broker/reply.h"

#define USUAL_MEMORY_MB 1024

static int check_is_own(call_t *call)
{
    if (!row_number(db_query(call->db, template_find, call_text(call, "name")), "is_stock"))
        return name_check(wire_bytes(call->arguments, "name"), "template", &call->fault);
    return fault_set(&call->fault, -EEXIST,
                     "that is a stock template, and cannot be changed; give another name");
}

int op_template_list(call_t *call)
{
    int64_t limit;
    if (residents_limit(call, &limit) < 0)
        return fault_code(&call->fault);
    reply_rows(&call->reply, "templates",
               db_query(call->db, template_list, value_number(limit), call_number(call, "offset"),
                        VALUE_NULL));
    pack_int(&call->reply, "limit", limit);
    pack_int(&call->reply, "offset", wire_int(call->arguments, "offset"));
    return 0;
}

int op_template_put(call_t *call)
{
    int64_t memory_mb = 0;
    if (check_is_own(call) < 0 ||
        residents_memory(call, MIN(USUAL_MEMORY_MB, db_settings(call->db)->memory_max_mb),
                         &memory_mb) < 0)
        return fault_code(&call->fault);
    CLEANUP(buffer_free) buffer_t requires = {0};
    WIRE_EACH (item, call->arguments, "requires") {
        buffer_join(&requires, "\n", bytes_of(""));
        for (bytes_t rest = wire_as_bytes(item), word; bytes_split(&rest, ' ', &word);)
            buffer_add(&requires, word);
    }
    db_query(call->db, template_put, call_text(call, "name"), call_text(call, "description"),
             value_string(requires.data), value_number(memory_mb));
    call_audit(call, "template_put", wire_bytes(call->arguments, "name"));
    reply_columns(&call->reply, db_query(call->db, template_list, value_number(1), value_number(0),
                                         call_text(call, "name")));
    return 0;
}

int op_template_remove(call_t *call)
{
    if (check_is_own(call) < 0)
        return fault_code(&call->fault);
    row_t removed = db_query(call->db, template_remove, call_text(call, "name"));
    if (!row_exists(removed))
        return fault_set(&call->fault, -ENOENT, "there is no template '%.*s'",
                         WIRE_FORMAT(call->arguments, "name"));
    call_audit(call, "template_remove", wire_bytes(call->arguments, "name"));
    reply_columns(&call->reply, removed);
    return 0;
}
