#include "proto/operations.h"

#include "proto/fields.h"

/* clang-format off */
const field_t run_fields[] = {
    COUNT("id"), MAYBE_TEXT("reflex"), MAYBE_TEXT("version"), {"outcome", FIELD_OUTCOME},
    VALUE("output"),
    OBJECT("error", OPTIONAL, TEXT("type"), MAYBE_TEXT("message"), MAYBE_TEXT("traceback")),
    TEXT("stdout"), TEXT("stderr"), TEXTS("warnings"), TEXTS("files"),
    OBJECT("metrics", REQUIRED, MAYBE_REAL("wall_ms"), MAYBE_REAL("cpu_ms"),
           MAYBE_COUNT("memory_peak_bytes"), MAYBE_COUNT("return_bytes"), MAYBE_COUNT("tokens")),
    OBJECT("trust", REQUIRED, MAYBE_COUNT("delta"), MAYBE_COUNT("score")),
    MAYBE_TEXT("worker"), MAYBE_COUNT("attempts"), TEXT("state"), MAYBE_TEXT("env"),
    TEXTS("runtime"), FLAG("verified"), {"passed", FIELD_FLAG}, MAYBE_TEXT("reason"), {0},
};

const operation_t operations[OP_COUNT] = {
#define OPERATION(identifier, ...) {__VA_ARGS__},
#include "proto/operations.def"
#undef OPERATION
};
/* clang-format on */

int operation_find(bytes_t name, op_t *ret_op, fault_t *fault)
{
    for (op_t op = 0; op < OP_COUNT; op++) {
        if (bytes_is(name, operations[op].name)) {
            *ret_op = op;
            return 0;
        }
    }
    return fault_set(fault, -EINVAL, "there is no operation '%.*s'",
                     BYTES_FORMAT(bytes_slice(name, 0, NAME_BYTES_MAX)));
}

int operation_check(op_t op, wire_t *arguments, fault_t *fault)
{
    if (fields_check(operations[op].fields, arguments, fault) < 0)
        return fault_wrap(fault, "%s", operations[op].name);
    return 0;
}
