#include "worker/resident/agent.h"

#include "base/vocabulary.h"
#include "unit.h"
#include "worker/resident/printed.h"

TEST(test_replies)
{
    static const struct {
        bytes_t body;
        bool is_good;
        int code;
    } rows[] = {
        {RAW("7 ok\n{\"a\":1}\ndata\n\0"), true},
        {RAW("7 not_found\n\nno such file"), true, -ENOENT},
        {RAW("7 timeout\n{\"stdout\":\"a\"}\nlate"), true, -ETIME},
        {RAW("7 timeout\n{\"stdout\"\nlate")},
        {RAW("7 stderr\n\n\xff"), true},
        {RAW("7 state\n\n\x80\0"), true},
        {RAW("7 unavailable\n\nwould be sent again")},
        {RAW("7 busy\n\nwould be sent again")},
        {RAW("7 unauthenticated\n\nwould sign out")},
        {RAW("7 ok\n[]\n")},
        {RAW("7 ok\n{},{}\n")},
        {RAW("7 ok\n{\"\xff\":1}\n")},
        {RAW("7")},
    };
    for (EACH_ROW(row, rows)) {
        agent_reply_t reply;
        expect_int(row->body.data, agent_read_reply(row->body, &reply), row->is_good);
        expect(row->body.data,
               !row->is_good || (reply.number == 7 && reply.fault.code == row->code));
    }
}

TEST(test_the_end_of_what_was_printed_is_kept)
{
    static const size_t pieces[][2] = {
        {PRINTED_BYTES_MAX, 7}, {7, PRINTED_BYTES_MAX}, {2, PRINTED_BYTES_MAX + 5}};
    CLEANUP(buffer_free) buffer_t data = {0};
    CLEANUP(buffer_free) buffer_t want = {0};
    add_repeated(&data, "a", 7);
    add_repeated(&data, "b", PRINTED_BYTES_MAX);
    buffer_format(&want, "{\"stdout\":\"\",\"stderr\":\"[7 bytes left out]\\n%s\"}", data.data + 7);
    for (size_t i = 0; i < ARRAY_LEN(pieces); i++) {
        CLEANUP(printed_free) printed_t printed = {0};
        CLEANUP(buffer_free) buffer_t json = {0};
        printed_add_json(&printed, &json);
        assert_null(json.data);
        printed_add(&printed, STREAM_STDERR, (bytes_t){data.data, pieces[i][0]});
        printed_add(&printed, STREAM_STDERR, (bytes_t){data.data + pieces[i][0], pieces[i][1]});
        printed_add_json(&printed, &json);
        assert_string_equal(json.data, want.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_replies),
        cmocka_unit_test(test_the_end_of_what_was_printed_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
