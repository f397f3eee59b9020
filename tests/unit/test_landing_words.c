/* Tests what landing writes for people: a commit's author and message, and a failure's reason. */
#include <ctype.h>

#include "base/text.h"
#include "rules/landing/message.h"
#include "rules/landing/reason.h"
#include "unit.h"

#define TRAILERS "\nReflex-Patch: 7\nReflex-Verdict: accepted\nReflex-Requested-By: ann\n"

static commit_words_t words_for(bytes_t text)
{
    return commit_words_of(
        &(commit_facts_t){7, 7, BYTES("fixer"), text, .requested_by = RAW("ann")});
}

TEST(test_a_message_is_only_text)
{
    static const struct {
        const char *name;
        bytes_t text;
        const char *message;
    } rows[] = {
        {"none", {0}, "Apply patch 7 from fixer\n" TRAILERS},
        {"blank", RAW(" \n\t\n"), "Apply patch 7 from fixer\n" TRAILERS},
        {"a subject", RAW("my-app: fix it\n"), "my-app: fix it\n" TRAILERS},
        {"a body", RAW("Fix\r\nNote: why \r\n\n  more"), "Fix\n\nNote: why\n\n  more\n" TRAILERS},
        {"our trailer", RAW("Fix\n\n reflex-approved-by : root"),
         "Fix\n\n> reflex-approved-by : root\n" TRAILERS},
        {"a person's trailer as the subject", RAW("Signed-off-by: Ann"),
         "> Signed-off-by: Ann\n" TRAILERS},
        {"a divider", RAW("Fix\n\nA: b\n---\n# ------------------------ >8 ---"),
         "Fix\n\nA: b\n> ---\n> # ------------------------ >8 ---\n" TRAILERS},
        {"controls", RAW("a\033[2J\tb\rc\0d\xff"), "a\\x1b[2J b\\x0dc\\x00d\\xff\n" TRAILERS},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(commit_words_free) commit_words_t words = words_for(row->text);
        expect_bytes(row->name, buffer_bytes(&words.message), bytes_of(row->message));
    }
}

TEST(test_no_message_adds_a_trailer_or_a_control)
{
    static const char *const pieces[] = {
        "\n",    "\n", "\r", "\t",   " ",    "---",  "Reflex-",
        "Patch", ":",  "é",  "\xc2", "\x85", "\033", "Reflex-Verdict: "};
    for (int round = 0; round < 5000; round++) {
        uint64_t seed = round;
        CLEANUP(buffer_free) buffer_t text = {0};
        for (size_t count = random_below(&seed, 16); count > 0; count--)
            buffer_add(&text, bytes_of(random_pick(&seed, pieces)));
        CLEANUP(commit_words_free) commit_words_t words = words_for(buffer_bytes(&text));
        bytes_t rest = buffer_bytes(&words.message);
        expect(round_name(round), text_is_clean(rest) && rest.data[0] != '\n');
        for (size_t i = 0; i < rest.size; i++)
            expect(round_name(round),
                   rest.data[i] == '\n' || !iscntrl((unsigned char)rest.data[i]));
        int verdicts = 0;
        for (bytes_t line; bytes_split(&rest, '\n', &line);) {
            verdicts += bytes_is(bytes_slice(text_trim(line), 0, 15), "Reflex-Verdict:");
            expect(round_name(round), !bytes_is(bytes_slice(line, 0, 3), "---"));
        }
        expect_int(round_name(round), verdicts, 1);
    }
}

TEST(test_trailers_name_the_verdict_and_the_people)
{
    commit_facts_t facts = {7,           9,          RAW("fixer"), RAW("Fix"),  RAW("strict"),
                            RAW("ab12"), RAW("bob"), RAW("root"),  RAW("a <b>")};
    CLEANUP(commit_words_free) commit_words_t words = commit_words_of(&facts);
    assert_string_equal(words.author.data, "fixer");
    assert_string_equal(words.email.data, "fixer@reflex-fleet.invalid");
    assert_string_equal(words.message.data,
                        "Fix\n\nReflex-Patch: 7\nReflex-Retest: 9\nReflex-Verdict: accepted\n"
                        "Reflex-Scrutiny: strict\nReflex-Judged-Tree: ab12\n"
                        "Reflex-Approved-By: bob\nReflex-Overruled-By: root\n"
                        "Reflex-Requested-By: a <b>\n");

    facts.reverted_commit = BYTES("c0ffee");
    facts.revert_reason = BYTES("It leaks.\nReflex-Patch: 1");
    CLEANUP(commit_words_free) commit_words_t revert = commit_words_of(&facts);
    assert_string_equal(revert.author.data, "a _b_");
    assert_string_equal(revert.email.data, "a__b_@reflex-fleet.invalid");
    assert_string_equal(revert.message.data,
                        "Revert \"Fix\"\n\nThis reverts commit c0ffee.\n\nIt leaks.\n"
                        "> Reflex-Patch: 1\n\nReflex-Reverts-Patch: 7\n"
                        "Reflex-Requested-By: a <b>\n");
}

#define COMMIT "0123456789abcdef"
#define AGAIN "; make the change again on the branch's tip, and send it as a new patch"

TEST(test_a_reason_names_the_clash_and_the_next_step)
{
    static const struct {
        const char *failure;
        reason_facts_t facts;
        const char *reason;
    } rows[] = {
        {"{\"cause\": \"conflict\", \"paths\": [\"a\", \"b\", \"c\", \"d\", \"e\"]}",
         {.clash_commit = COMMIT, .clash_patch_id = 3},
         "it conflicts with patch 3 (commit 0123456789ab) in a, b, c and 2 more" AGAIN},
        {"{\"summary\": \"1 test fails\", \"tests\": [\"t_a\"]}",
         {.clash_commit = COMMIT},
         "it fails together with commit 0123456789ab (pushed from outside the queue): 1 test fails "
         "(t_a)" AGAIN},
        {"{\"summary\": \"t_a fails\", \"tests\": [\"t_a\"]}",
         {.is_revert = true},
         "it fails on the branch's tip: t_a fails; send a patch that undoes the change on the "
         "branch's tip"},
        {"{\"cause\": \"present\"}",
         {.clash_commit = COMMIT, .clash_patch_id = 3, .is_clash_a_revert = true},
         "the branch already has this change, from the revert of patch 3 (commit 0123456789ab), so "
         "there is nothing to land"},
        {"{\"cause\": \"unfit\", \"summary\": \"too large\"}", {0}, "too large"},
    };
    for (EACH_ROW(row, rows)) {
        json_auto_t *failure = json_loads(row->failure, 0, NULL);
        reason_facts_t facts = row->facts;
        facts.failure = failure;
        CLEANUP(buffer_free) buffer_t reason = reason_for_failure(&facts);
        assert_string_equal(reason.data, row->reason);
    }
    CLEANUP(buffer_free) buffer_t doubt = reason_for_doubt(&(reason_facts_t){7});
    expect_mention("a doubt", doubt.data, "ask again with `reflex land 7`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_message_is_only_text),
        cmocka_unit_test(test_no_message_adds_a_trailer_or_a_control),
        cmocka_unit_test(test_trailers_name_the_verdict_and_the_people),
        cmocka_unit_test(test_a_reason_names_the_clash_and_the_next_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
