#include "proto/operations.h"

#include <endian.h>
#include <jansson.h>

#include "proto/bounds.h"
#include "unit.h"

#define SYNC "'worker':1,'sequence':1,'name':'w'"
#define RESULT SYNC ",'results':[{'job':1,'attempt':1,"

/* The string "$" stands for `blank`, since JSON cannot hold just any bytes. */
static void pack_json(packer_t *out, const char *key, json_t *value, bytes_t blank)
{
    if (json_is_object(value)) {
        pack_map(out, key);
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
            pack_json(out, json_object_iter_key(at), json_object_iter_value(at), blank);
        pack_end(out);
    } else if (json_is_array(value)) {
        pack_array(out, key);
        for (size_t i = 0; i < json_array_size(value); i++)
            pack_json(out, NULL, json_array_get(value, i), blank);
        pack_end(out);
    } else if (json_is_string(value)) {
        const char *string = json_string_value(value);
        pack_binary(out, key, string_is(string, "$") ? blank : bytes_of(string));
    } else if (json_is_integer(value)) {
        pack_int(out, key, json_integer_value(value));
    } else if (json_is_real(value)) {
        pack_real(out, key, json_real_value(value));
    } else if (json_is_boolean(value)) {
        pack_bool(out, key, json_is_true(value));
    } else {
        pack_nil(out, key);
    }
}

/* `arguments` is JSON, with single quotes for legibility. */
static int check(op_t op, const char *arguments, bytes_t blank, fault_t *fault)
{
    CLEANUP(memory_free) char *text = string_format("%s", arguments);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_auto_t *json = json_loads(text, 0, NULL);
    expect(arguments, json);
    CLEANUP(packer_free) packer_t packer = {0};
    pack_json(&packer, NULL, json, blank);
    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked unpacked = {0};
    assert_int_equal(wire_decode(packer_bytes(&packer), &unpacked, NULL, fault), 0);
    return operation_check(op, &unpacked.data, fault);
}

TEST(test_each_operation_is_found_by_its_name)
{
    op_t found;
    fault_t fault;
    for (op_t op = 0; op < OP_COUNT; op++) {
        const char *name = operations[op].name;
        expect_int(name, operation_find(bytes_of(name), &found, &fault), 0);
        expect_int(name, found, op);
    }
    assert_int_equal(operation_find(BYTES("run.ge"), &found, &fault), -EINVAL);
    assert_int_equal(operation_find(BYTES_NONE, &found, &fault), -EINVAL);
}

TEST(test_no_arguments_are_an_empty_map)
{
    fault_t fault;
    assert_int_equal(operation_check(OP_fleet_status, NULL, &fault), 0);
    assert_int_equal(operation_check(OP_run_get, NULL, &fault), -EINVAL);
}

TEST(test_fields)
{
    static const struct {
        const char *name;
        op_t op;
        const char *arguments, *problem;
    } rows[] = {
        {"an unknown field", OP_run_get, "{'ids':[],'newer':1}", NULL},
        {"optional and nil", OP_run_get, "{'ids':[],'wait_ms':null}", NULL},
        {"not a map", OP_run_get, "[]", "run.get: must be a map"},
        {"missing", OP_run_get, "{}", "run.get: ids is missing"},
        {"required and nil", OP_run_get, "{'ids':null}", "ids is missing"},
        {"not a list", OP_run_get, "{'ids':1}", "ids: must be an array"},
        {"a nil item", OP_run_get, "{'ids':[1,null]}", "ids: item 1: must be a whole number"},
        {"the least number", OP_run_get, "{'ids':[],'wait_ms':0}", NULL},
        {"the greatest number", OP_run_get, "{'ids':[],'wait_ms':60000}", NULL},
        {"below the least", OP_run_get, "{'ids':[],'wait_ms':-1}", "from 0 to 60000"},
        {"above the greatest", OP_run_get, "{'ids':[],'wait_ms':60001}", "from 0 to 60000"},
        {"a fraction", OP_run_get, "{'ids':[1.5]}", "whole number"},
        {"a bad name", OP_reflex_show, "{'name':'a/b'}", "cannot be a reflex's name"},
        {"not a string", OP_reflex_show, "{'name':1}", "must be a string"},
        {"malformed text", OP_reflex_show, "{'name':'a','version':'$'}", "must be UTF-8"},
        {"any binary", OP_blob_put, "{'chunk':'$'}", NULL},
        {"a flag", OP_worker_sync, "{" SYNC ",'leaving':false}", NULL},
        {"not a flag", OP_worker_sync, "{" SYNC ",'leaving':1}", "true or false"},
        {"a nil record", OP_worker_sync, "{" SYNC ",'held':[null]}", "item 0: must be a map"},
        {"an outcome", OP_worker_sync, "{" RESULT "'outcome':'ok'}]}", NULL},
        {"not an outcome", OP_worker_sync, "{" RESULT "'outcome':'fine'}]}",
         "worker.sync: results: item 0: outcome: is not an outcome"},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault;
        int r = check(row->op, row->arguments, BYTES("\xff\0"), &fault);
        expect_int(row->name, r, row->problem ? -EINVAL : 0);
        if (row->problem)
            expect_mention(row->name, fault.message, row->problem);
    }
}

/* The log table takes no other, so one that got through would fail the whole sync as our fault. */
TEST(test_a_log_stream_is_stdout_or_stderr)
{
    for (int stream = STREAM_STDERR + 1; stream >= 0; stream--) {
        CLEANUP(buffer_free) buffer_t text = {0};
        fault_t fault;
        buffer_format(
            &text, "{" SYNC ",'logs':[{'job':1,'attempt':1,'sequence':1,'stream':%d,'data':'x'}]}",
            stream);
        bool known = stream == STREAM_STDOUT || stream == STREAM_STDERR;
        expect_int(text.data, check(OP_worker_sync, text.data, BYTES_NONE, &fault),
                   known ? 0 : -EINVAL);
    }
}

TEST(test_sizes)
{
    static const struct {
        const char *name;
        op_t op;
        const char *arguments;
        size_t size_max;
    } rows[] = {
        {"text", OP_run_submit, "{'programs':[],'runs':[],'key':'$'}", KEY_BYTES_MAX},
        {"binary", OP_blob_put, "{'chunk':'$'}", PAYLOAD_CHUNK_BYTES},
        {"a payload", OP_run_submit, "{'programs':[],'runs':[{'inputs':'$'}]}", PAYLOAD_INLINE_MAX},
        {"an item", OP_worker_sync, "{" RESULT "'outcome':'ok','warnings':['$']}]}",
         WARNING_BYTES_MAX},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t blank = {0};
        add_repeated(&blank, "x", row->size_max + 1);
        for (size_t size = row->size_max - 1; size <= row->size_max + 1; size++) {
            fault_t fault;
            int r = check(row->op, row->arguments, (bytes_t){blank.data, size}, &fault);
            expect_int(row->name, r, size > row->size_max ? -E2BIG : 0);
        }
    }
}

TEST(test_list_length)
{
    for (size_t count = GET_RUNS_MAX - 1; count <= GET_RUNS_MAX + 1; count++) {
        CLEANUP(buffer_free) buffer_t text = {0};
        fault_t fault;
        buffer_add(&text, BYTES("{'ids':["));
        add_repeated(&text, "1,", count - 1);
        buffer_add(&text, BYTES("1]}"));
        assert_int_equal(check(OP_run_get, text.data, BYTES_NONE, &fault),
                         count > GET_RUNS_MAX ? -E2BIG : 0);
    }
}

TEST(test_blob_size)
{
    for (int64_t size = PAYLOAD_VALUE_MAX - 1; size <= PAYLOAD_VALUE_MAX + 1; size++) {
        char reference[PAYLOAD_INLINE_MAX] = {0};
        memcpy(reference + 1, &(uint64_t){htobe64(size)}, 8);
        bytes_t payload = {reference, 9 + howmany(size, PAYLOAD_CHUNK_BYTES) * PAYLOAD_HASH_BYTES};
        fault_t fault;
        int r = check(OP_run_submit, "{'programs':[],'runs':[{'inputs':'$'}]}", payload, &fault);
        assert_int_equal(r, size > PAYLOAD_VALUE_MAX ? -E2BIG : 0);
    }
}

static int check_uuid(bytes_t text)
{
    static const field_t fields[] = {{"id", FIELD_UUID}, {0}};
    CLEANUP(packer_free) packer_t packer = {0};
    CLEANUP(msgpack_unpacked_destroy) msgpack_unpacked unpacked = {0};
    fault_t fault;
    pack_map(&packer, NULL);
    pack_binary(&packer, "id", text);
    pack_end(&packer);
    assert_int_equal(wire_decode(packer_bytes(&packer), &unpacked, NULL, &fault), 0);
    return fields_check(fields, &unpacked.data, &fault);
}

TEST(test_a_uuid_has_36_characters)
{
    static const struct {
        const char *name;
        bytes_t text;
        int result;
    } rows[] = {
        {"lower case", RAW("01234567-89ab-cdef-0123-456789abcdef"), 0},
        {"upper case", RAW("01234567-89AB-CDEF-0123-456789ABCDEF"), 0},
        {"empty", RAW(""), -EINVAL},
        {"a digit too few", RAW("01234567-89ab-cdef-0123-456789abcde"), -EINVAL},
        {"a digit too many", RAW("01234567-89ab-cdef-0123-456789abcdef0"), -EINVAL},
        {"NUL after it", RAW("01234567-89ab-cdef-0123-456789abcdef\0"), -EINVAL},
        {"no dashes", RAW("0123456789abcdef0123456789abcdef"), -EINVAL},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->name, check_uuid(row->text), row->result);
}

TEST(test_each_place_in_a_uuid_takes_only_its_own_characters)
{
    for (int at = 0; at < 36; at++) {
        for (int byte = 0; byte <= UCHAR_MAX; byte++) {
            char text[] = "01234567-89ab-cdef-0123-456789abcdef";
            bool fits = byte && strchr(text[at] == '-' ? "-" : "0123456789abcdefABCDEF", byte);
            text[at] = (char)byte;
            expect_int(text, check_uuid((bytes_t){text, 36}), fits ? 0 : -EINVAL);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_operation_is_found_by_its_name),
        cmocka_unit_test(test_no_arguments_are_an_empty_map),
        cmocka_unit_test(test_fields),
        cmocka_unit_test(test_a_log_stream_is_stdout_or_stderr),
        cmocka_unit_test(test_sizes),
        cmocka_unit_test(test_list_length),
        cmocka_unit_test(test_blob_size),
        cmocka_unit_test(test_a_uuid_has_36_characters),
        cmocka_unit_test(test_each_place_in_a_uuid_takes_only_its_own_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
