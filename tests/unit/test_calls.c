#include "worker/resident/calls.h"

#include "unit.h"

/* Whether the next answer in the outbox has these bytes. */
static bool answers(mailbox_t *outbox, const char *part)
{
    CLEANUP(memory_free) buffer_t *answer = mailbox_take(outbox);
    bool has = answer && memmem(answer->data, answer->size, part, strlen(part));
    if (answer)
        buffer_free(answer);
    return has;
}

TEST(test_a_call_is_carried_out_once)
{
    CLEANUP(calls_destroy) calls_t *calls = calls_new();
    CLEANUP(mailbox_destroy) mailbox_t *first = mailbox_new();
    CLEANUP(mailbox_destroy) mailbox_t *second = mailbox_new();
    call_name_t name = {{{1}}, 5};
    assert_true(calls_begin(calls, name, first, 0));
    assert_true(calls_begin(calls, (call_name_t){name.id, 6}, first, 0));
    assert_false(calls_begin(calls, name, second, RELAYED_MEMORY_MS));
    calls_answer(calls, name, (answer_t){.result = BYTES("done")});
    assert_true(!answers(first, "") && answers(second, "done"));

    assert_false(calls_begin(calls, name, first, 2 * RELAYED_MEMORY_MS));
    assert_true(answers(first, "done"));
    assert_true(calls_begin(calls, name, first, 4 * RELAYED_MEMORY_MS));
}

TEST(test_one_that_was_put_off_is_new_again)
{
    CLEANUP(calls_destroy) calls_t *calls = calls_new();
    CLEANUP(mailbox_destroy) mailbox_t *outbox = mailbox_new();
    call_name_t name = {{{1}}, 5};
    calls_begin(calls, name, outbox, 0);
    calls_answer(calls, name, (answer_t){&(fault_t){-EAGAIN, "later"}});
    assert_true(answers(outbox, "busy") && calls_begin(calls, name, outbox, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_call_is_carried_out_once),
        cmocka_unit_test(test_one_that_was_put_off_is_new_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
