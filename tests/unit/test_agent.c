#include "worker/resident/agent.h"

#include "unit.h"

TEST(test_replies)
{
    static const struct {
        bytes_t body;
        bool is_good;
        int code;
    } rows[] = {
        {RAW("7 ok\n{\"a\":1}\ndata\n\0"), true},
        {RAW("7 not_found\n\nno such file"), true, -ENOENT},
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_replies)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
