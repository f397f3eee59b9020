#include "base/json_scan.h"
#include "gateway/mcp_state.h"
#include "mcp/message.h"
#include "mcp/reflexes.h"
#include "unit.h"

#define MODERN "2026-07-28"
#define CAPABILITIES "\"" MCP_META "clientCapabilities\":{}"
#define META(version) "\"_meta\":{\"" MCP_META "protocolVersion\":" version "," CAPABILITIES "}"
#define REQUEST(method, params) \
    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"" method "\",\"params\":{" params "}}"
#define WITH_ID(id) "{\"jsonrpc\":\"2.0\",\"method\":\"ping\",\"id\":" id "}"
#define MODERN_CALL REQUEST("tools/call", "\"name\":\"é\"," META("\"" MODERN "\""))

static int parse(mcp_message_t *message, bytes_t text, const mcp_headers_t *headers)
{
    buffer_add(&message->text, text);
    return mcp_message_parse(message, headers, &(fault_t){0});
}

TEST(test_envelopes)
{
    static const struct {
        const char *name, *text;
        int code;
        const char *id;
    } rows[] = {
        {"a request", WITH_ID("7"), 0, "7"},
        {"a byte-order mark and CRLF", "\xef\xbb\xbf" WITH_ID("7") "\r\n", 0, "7"},
        {"an id that no double holds", WITH_ID("12345678901234567890123"), 0,
         "12345678901234567890123"},
        {"a string id", WITH_ID("\"\\u0000\""), 0, "\"\\u0000\""},
        {"the last of two ids", WITH_ID("1,\"id\":2"), 0, "2"},
        {"a notification", "{\"jsonrpc\":\"2.0\",\"method\":\"x\",\"params\":1}"},
        {"a response", "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}"},
        {"nothing", "", MCP_PARSE_ERROR},
        {"cut short", "{\"id\":1,", MCP_PARSE_ERROR},
        {"not UTF-8", WITH_ID("\"\xff\""), MCP_PARSE_ERROR},
        {"a batch", "[" WITH_ID("1") "]", MCP_INVALID_REQUEST},
        {"a number", "1", MCP_INVALID_REQUEST},
        {"a null id", WITH_ID("null"), MCP_INVALID_REQUEST},
        {"a fraction as id", WITH_ID("1.5"), MCP_INVALID_REQUEST},
        {"no jsonrpc", "{\"id\":1,\"method\":\"ping\"}", MCP_INVALID_REQUEST, "1"},
        {"no method", "{\"jsonrpc\":\"2.0\",\"id\":1}", MCP_INVALID_REQUEST, "1"},
        {"a list of params", WITH_ID("1,\"params\":[]"), MCP_INVALID_PARAMS, "1"},
        {"a call of nothing", REQUEST("tools/call", ""), MCP_INVALID_PARAMS, "1"},
        {"a NUL in a name", REQUEST("tools/call", "\"name\":\"a\\u0000b\""), MCP_INVALID_PARAMS,
         "1"},
        {"a list of arguments", REQUEST("tools/call", "\"name\":\"a\",\"arguments\":[]"),
         MCP_INVALID_PARAMS, "1"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(mcp_message_free) mcp_message_t message = {0};
        expect_int(row->name, parse(&message, bytes_of(row->text), NULL), row->code);
        expect_bytes(row->name, message.id, bytes_of(row->id));
    }
}

TEST(test_eras_and_headers)
{
    const struct {
        const char *name, *text;
        const mcp_headers_t *headers;
        int code;
        bool is_modern;
    } rows[] = {
        {"legacy", REQUEST("tools/list", "\"_meta\":{\"progressToken\":1}")},
        {"modern", MODERN_CALL, .is_modern = true},
        {"escaped slashes",
         REQUEST("tools\\/list",
                 "\"_meta\":{\"io.modelcontextprotocol\\/protocolVersion\":\"" MODERN
                 "\"," CAPABILITIES "}"),
         .is_modern = true},
        {"an unknown revision", REQUEST("ping", META("\"1900-01-01\"")), NULL,
         MCP_UNSUPPORTED_VERSION},
        {"a number as revision", REQUEST("ping", META("1")), NULL, MCP_INVALID_PARAMS},
        {"no capabilities",
         REQUEST("ping", "\"_meta\":{\"" MCP_META "protocolVersion\":\"" MODERN "\"}"), NULL,
         MCP_INVALID_PARAMS},
        {"no revision", REQUEST("ping", "\"_meta\":{" CAPABILITIES "}"), NULL, MCP_INVALID_PARAMS},
        {"all headers", MODERN_CALL, &(mcp_headers_t){MODERN, "tools/call", "=?base64?w6k=?="}, 0,
         true},
        {"another name", MODERN_CALL, &(mcp_headers_t){MODERN, "tools/call", "=?base64?YQ==?="},
         MCP_HEADER_MISMATCH},
        {"no name", MODERN_CALL, &(mcp_headers_t){MODERN, "tools/call"}, MCP_HEADER_MISMATCH},
        {"another method", MODERN_CALL, &(mcp_headers_t){MODERN, "ping", "é"}, MCP_HEADER_MISMATCH},
        {"no headers", MODERN_CALL, &(mcp_headers_t){0}, MCP_HEADER_MISMATCH},
        {"only the header is modern", REQUEST("tools/list", ""),
         &(mcp_headers_t){MODERN, "tools/list"}, MCP_INVALID_PARAMS},
        {"a legacy header", REQUEST("tools/list", ""), &(mcp_headers_t){"2025-06-18"}},
        {"legacy without a header", REQUEST("tools/list", ""), &(mcp_headers_t){0}},
        {"an unknown header", REQUEST("tools/list", ""), &(mcp_headers_t){"x"},
         MCP_UNSUPPORTED_VERSION},
        {"initialize negotiates", REQUEST("initialize", ""), &(mcp_headers_t){"2999-01-01"}},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(mcp_message_free) mcp_message_t message = {0};
        expect_int(row->name, parse(&message, bytes_of(row->text), row->headers), row->code);
        expect(row->name, row->code || message.is_modern == row->is_modern);
    }
}

TEST(test_the_id_in_the_front_of_a_message)
{
    static const char *const rows[][2] = {
        {" {\"jsonrpc\":\"2.0\",\"id\":12,\"params\":{\"a\":\"xx", "12"},
        {"{\"id\":12", NULL},
        {"{\"params\":{\"id\":1,\"a\":\"xx", NULL},
        {"xx", NULL},
    };
    for (EACH_ROW(row, rows))
        expect_bytes((*row)[0], mcp_id_in_front(bytes_of((*row)[0])), bytes_of((*row)[1]));
}

TEST(test_a_damaged_message_gets_an_error_that_is_json)
{
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        CLEANUP(mcp_message_free) mcp_message_t message = {0};
        CLEANUP(buffer_free) buffer_t out = {0};
        fault_t fault;
        buffer_add(&message.text, bytes_of(MODERN_CALL));
        mutate(&message.text, &seed);
        int code = mcp_message_parse(&message, NULL, &fault);
        if (code)
            mcp_add_error(&out, &message, code, fault.message);
        expect(round_name(round),
               !code || json_scan_whole(&(json_scan_t){buffer_bytes(&out), 4}, NULL) == 0);
    }
}

TEST(test_names_of_tools)
{
    static const char *const rows[][2] = {
        {"summarize_invoice", "reflex_summarize_invoice"},
        {"a-b.c", "reflex_a-b.c"},
        {"a b", "reflex_a_b--c8687a08aa5d6ed2"},
        {"a_b--c8687a08aa5d6ed2", "reflex_a_b--c8687a08aa5d6ed2--0a202a2036956475"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(memory_free) char *name = mcp_reflex_tool_name(bytes_of((*row)[0]));
        expect_bytes((*row)[0], bytes_of(name), bytes_of((*row)[1]));
    }
    CLEANUP(buffer_free) buffer_t longest = {0};
    add_repeated(&longest, "x", NAME_BYTES_MAX);
    CLEANUP(memory_free) char *name = mcp_reflex_tool_name(buffer_bytes(&longest));
    assert_true(strlen(name) <= 64);
}

TEST(test_origins)
{
    static const struct {
        const char *origin, *host, *url;
        bool is_allowed;
    } rows[] = {
        {"http://127.0.0.1:7451", "127.0.0.1:7451", NULL, true},
        {"http://localhost:7451", "localhost:7451", NULL, true},
        {"https://fleet.example", "10.0.0.1", "https://Fleet.example/reflex/", true},
        {"http://127.0.0.1:7452", "127.0.0.1:7451"},
        {"http://key.localhost:7451", "localhost:7451"},
        {"http://rebound.example:7451", "rebound.example:7451"},
        {"https://fleet.ex", "fleet.example", "https://fleet.example"},
        {"http://fleet.example", "fleet.example", "https://fleet.example"},
        {"null", "localhost", "null"},
        {"", NULL, "https://fleet.example"},
    };
    for (EACH_ROW(row, rows))
        expect_int(row->origin, mcp_origin_is_allowed(row->origin, row->host, row->url),
                   row->is_allowed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_envelopes),
        cmocka_unit_test(test_eras_and_headers),
        cmocka_unit_test(test_the_id_in_the_front_of_a_message),
        cmocka_unit_test(test_a_damaged_message_gets_an_error_that_is_json),
        cmocka_unit_test(test_names_of_tools),
        cmocka_unit_test(test_origins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
