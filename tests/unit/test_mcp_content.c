#include "base/json_scan.h"
#include "mcp/content.h"
#include "mcp/tool.h"
#include "unit.h"

#define PLACE "reflex://runs/7/files/"

TEST(test_files)
{
    static const struct {
        const char *path;
        bytes_t data;
        const char *item;
    } rows[] = {
        {"chart", RAW("\x89PNG\r\n\x1a\n"),
         "[{\"type\":\"image\",\"mimeType\":\"image/png\",\"data\":\"iVBORw0KGgo=\"}"},
        {"not an image.png", RAW("x"),
         "[{\"type\":\"resource\",\"resource\":{\"uri\":\"" PLACE "not%20an%20image.png\","
         "\"mimeType\":\"text/plain\",\"text\":\"x\"}}"},
        {"é/a.CSV", RAW("a\n"),
         "[{\"type\":\"resource\",\"resource\":{\"uri\":\"" PLACE "%C3%A9/a.CSV\","
         "\"mimeType\":\"text/csv\",\"text\":\"a\\n\"}}"},
        {"empty",
         {0},
         "[{\"type\":\"resource\",\"resource\":{\"uri\":\"" PLACE "empty\","
         "\"mimeType\":\"text/plain\",\"text\":\"\"}}"},
        {"b", RAW("\0\xff"),
         "[{\"type\":\"resource\",\"resource\":{\"uri\":\"" PLACE "b\","
         "\"mimeType\":\"application/octet-stream\",\"blob\":\"AP8=\"}}"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(mcp_call_free) mcp_call_t call = {0};
        mcp_add_file(&call, PLACE, row->path, row->data);
        expect_bytes(row->path, buffer_bytes(&call.content), bytes_of(row->item));
    }
}

TEST(test_structured_content_is_an_object_for_a_legacy_client)
{
    static const struct {
        const char *output;
        bool is_modern, is_given;
    } rows[] = {{"{\"b\":1,\"a\":1e999}", false, true}, {"[1]", false, false}, {"[1]", true, true}};
    for (EACH_ROW(row, rows)) {
        CLEANUP(mcp_call_free)
        mcp_call_t call = {.message = {.id = BYTES("1"), .is_modern = row->is_modern}};
        mcp_answer(&call, (mcp_result_t){.structured = bytes_of(row->output)});
        bytes_t result = mcp_member(buffer_bytes(&call.out), "result");
        expect_bytes(row->output, mcp_member(result, "structuredContent"),
                     bytes_of(row->is_given ? row->output : NULL));
    }
}

/* Escaping makes a text larger than its bytes, so its size alone does not say whether it fits. */
TEST(test_a_result_is_bounded)
{
    CLEANUP(mcp_call_free) mcp_call_t call = {.message.id = BYTES("1")};
    CLEANUP(buffer_free) buffer_t controls = {0};
    add_repeated(&controls, "\1", MCP_RESULT_BYTES_MAX / 5);
    assert_false(mcp_add_json(&call, buffer_bytes(&controls)));
    mcp_add_file(&call, PLACE, "large.txt", buffer_bytes(&controls));
    assert_true(mcp_add_json(&call, BYTES("\"plain\"")));
    mcp_answer(&call, (mcp_result_t){0});
    assert_int_equal(json_scan_whole(&(json_scan_t){buffer_bytes(&call.out), 5}, NULL), 0);
    assert_true(call.out.size < KIB);
    expect_mention("the note", call.out.data, "large.txt is left out");
    expect_mention("a string", call.out.data, "\"text\":\"plain\"");
}

TEST(test_no_tool_is_named_like_a_reflex_or_another_tool)
{
    for (const mcp_tool_t *tool = mcp_tools; tool->name; tool++) {
        expect(tool->name, strncmp(tool->name, "reflex_", strlen("reflex_")) != 0);
        for (const mcp_tool_t *other = tool + 1; other->name; other++)
            expect(tool->name, !string_is(tool->name, other->name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_files),
        cmocka_unit_test(test_structured_content_is_an_object_for_a_legacy_client),
        cmocka_unit_test(test_a_result_is_bounded),
        cmocka_unit_test(test_no_tool_is_named_like_a_reflex_or_another_tool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
