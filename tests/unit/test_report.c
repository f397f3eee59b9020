#include "worker/slot/report.h"

#include "base/file.h"
#include "base/text.h"
#include "unit.h"
#include "worker/slot/saved_files.h"

#define OUTPUT_BYTES_MAX 100

static bool feed_frame(report_t *report, frame_kind_t kind, bytes_t body)
{
    CLEANUP(buffer_free) buffer_t frame = {0};
    frame_add(&frame, kind, body);
    return report_feed(report, buffer_bytes(&frame));
}

TEST(test_a_cell_may_claim_only_its_own_outcomes)
{
    static const struct {
        const char *claim;
        outcome_t outcome;
    } rows[] = {
        {"ok", OUTCOME_OK},
        {"error", OUTCOME_ERROR},
        {"memory", OUTCOME_MEMORY},
        {"violation", OUTCOME_VIOLATION},
        {"rejected", OUTCOME_REJECTED},
        {"refused", OUTCOME_REFUSED},
        {"timeout", OUTCOME_NONE},
        {"crashed", OUTCOME_NONE},
        {"cancelled", OUTCOME_NONE},
        {"lost", OUTCOME_NONE},
        {"okay", OUTCOME_NONE},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(report_free) report_t report = {OUTPUT_BYTES_MAX};
        bool allowed = row->outcome != OUTCOME_NONE;
        expect_int(row->claim, feed_frame(&report, FRAME_OUTCOME, bytes_of(row->claim)), allowed);
        expect_int(row->claim, report.outcome, row->outcome);
        expect_int(row->claim, report.garbled, !allowed);
    }
}

TEST(test_frames_out_of_place_garble_for_good)
{
    static const struct {
        const char *name;
        bool expects_code;
        frame_kind_t first, second;
        bool garbled;
        const char *code;
    } rows[] = {
        {"code when it is due", true, FRAME_CODE, FRAME_OUTPUT, false, "1"},
        {"code that is not asked for", false, FRAME_CODE, FRAME_OUTPUT, true, ""},
        {"code twice", true, FRAME_CODE, FRAME_CODE, true, "1"},
        {"code after another frame", true, FRAME_WARNING, FRAME_CODE, true, ""},
        {"a frame meant for the cell", false, FRAME_SOURCE, FRAME_OUTPUT, true, ""},
        {"an unknown kind", false, FRAME_KIND_COUNT, FRAME_OUTPUT, true, ""},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(report_free) report_t report = {OUTPUT_BYTES_MAX, row->expects_code};
        feed_frame(&report, row->first, BYTES("1"));
        expect_int(row->name, feed_frame(&report, row->second, BYTES("2")), !row->garbled);
        expect_int(row->name, report.garbled, row->garbled);
        expect_bytes(row->name, buffer_bytes(&report.code), bytes_of(row->code));
        expect_bytes(row->name, buffer_bytes(&report.output), bytes_of(row->garbled ? "" : "2"));
    }
}

TEST(test_size_is_judged_by_the_header_alone)
{
    static const struct {
        const char *name;
        frame_header_t header;
        bool garbled;
        int64_t oversized;
    } rows[] = {
        {"output below the limit", {FRAME_OUTPUT, OUTPUT_BYTES_MAX - 1}},
        {"output at the limit", {FRAME_OUTPUT, OUTPUT_BYTES_MAX}},
        {"output above the limit",
         {FRAME_OUTPUT, OUTPUT_BYTES_MAX + 1},
         false,
         OUTPUT_BYTES_MAX + 1},
        {"the largest output", {FRAME_OUTPUT, UINT32_MAX}, false, UINT32_MAX},
        {"text at the limit", {FRAME_TRACEBACK, 64 * KIB}},
        {"text above the limit", {FRAME_TRACEBACK, 64 * KIB + 1}, true},
        {"code at the limit", {FRAME_CODE, CODE_BYTES_MAX}},
        {"code above the limit", {FRAME_CODE, CODE_BYTES_MAX + 1}, true},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(report_free) report_t report = {OUTPUT_BYTES_MAX, true};
        bool listening =
            report_feed(&report, (bytes_t){(const char *)&row->header, sizeof(row->header)});
        expect_int(row->name, listening, !row->garbled && !row->oversized);
        expect_int(row->name, report.garbled, row->garbled);
        expect_int(row->name, report.oversized_output_bytes, row->oversized);
    }
}

TEST(test_texts_are_cleaned_and_then_cut)
{
    static const struct {
        const char *name;
        frame_kind_t kind;
        size_t offset, size_max;
    } rows[] = {
        {"type", FRAME_ERROR_TYPE, offsetof(report_t, error_type), ERROR_TYPE_BYTES_MAX},
        {"message", FRAME_ERROR_MESSAGE, offsetof(report_t, error_message),
         ERROR_MESSAGE_BYTES_MAX},
        {"traceback", FRAME_TRACEBACK, offsetof(report_t, traceback), TRACEBACK_BYTES_MAX},
        {"warning", FRAME_WARNING, offsetof(report_t, warnings), WARNING_BYTES_MAX},
    };
    for (EACH_ROW(row, rows)) {
        /* The malformed byte becomes three, which fit in the first two rounds only. */
        for (size_t size = row->size_max - 4; size <= row->size_max + 1; size++) {
            CLEANUP(report_free) report_t report = {0};
            CLEANUP(buffer_free) buffer_t body = {0};
            add_repeated(&body, "x", size);
            buffer_add(&body, BYTES("\xff"));
            expect(row->name, feed_frame(&report, row->kind, buffer_bytes(&body)));
            bytes_t kept = buffer_bytes((buffer_t *)((char *)&report + row->offset));
            expect_int(row->name, kept.size,
                       size + 3 <= row->size_max ? size + 3 : MIN(size, row->size_max));
            expect(row->name, text_is_clean(kept));
        }
    }
}

TEST(test_only_the_first_warnings_are_kept)
{
    CLEANUP(report_free) report_t report = {0};
    for (int i = 0; i <= WARNINGS_MAX; i++)
        assert_true(feed_frame(&report, FRAME_WARNING, bytes_of(round_name(i))));
    assert_int_equal(report.warning_count, WARNINGS_MAX);
    assert_string_equal(report.warnings[WARNINGS_MAX - 1].data, round_name(WARNINGS_MAX - 1));
}

TEST(test_overrule_keeps_only_the_warnings)
{
    CLEANUP(report_free) report_t report = {OUTPUT_BYTES_MAX};
    for (frame_kind_t kind = FRAME_WARNING; kind <= FRAME_OUTCOME; kind++)
        assert_true(feed_frame(&report, kind, BYTES("ok")));
    report_overrule(&report, OUTCOME_TIMEOUT, "TimeLimit", "after %d s", 5);
    assert_int_equal(report.outcome, OUTCOME_TIMEOUT);
    assert_string_equal(report.error_type.data, "TimeLimit");
    assert_string_equal(report.error_message.data, "after 5 s");
    assert_null(report.output.data);
    assert_null(report.traceback.data);
    assert_int_equal(report.warning_count, 1);
}

static void add_random_frames(buffer_t *out, uint64_t *seed)
{
    frame_add(out, FRAME_CODE, BYTES("code"));
    for (size_t count = random_below(seed, 20); count > 0; count--) {
        CLEANUP(buffer_free) buffer_t body = {0};
        add_random_bytes(&body, seed,
                         random_below(seed, 4) ? random_below(seed, 8) : random_below(seed, 120));
        frame_add(out, FRAME_WARNING + random_below(seed, FRAME_OUTCOME - FRAME_WARNING),
                  buffer_bytes(&body));
    }
    frame_add(out, FRAME_OUTCOME, BYTES("ok"));
}

static void expect_same(const char *name, const report_t *a, const report_t *b)
{
    expect_int(name, a->outcome, b->outcome);
    expect_int(name, a->garbled, b->garbled);
    expect_int(name, a->oversized_output_bytes, b->oversized_output_bytes);
    expect_int(name, a->warning_count, b->warning_count);
    expect_bytes(name, buffer_bytes(&a->code), buffer_bytes(&b->code));
    expect_bytes(name, buffer_bytes(&a->output), buffer_bytes(&b->output));
    expect_bytes(name, buffer_bytes(&a->error_type), buffer_bytes(&b->error_type));
    expect_bytes(name, buffer_bytes(&a->error_message), buffer_bytes(&b->error_message));
    expect_bytes(name, buffer_bytes(&a->traceback), buffer_bytes(&b->traceback));
    for (size_t i = 0; i < a->warning_count; i++)
        expect_bytes(name, buffer_bytes(&a->warnings[i]), buffer_bytes(&b->warnings[i]));
}

TEST(test_any_split_gives_the_same_report)
{
    uint64_t seed = 1;
    int finished = 0, garbled = 0, oversized = 0;
    for (int round = 0; round < 2000; round++) {
        CLEANUP(buffer_free) buffer_t stream = {0};
        add_random_frames(&stream, &seed);
        if (round % 2)
            mutate(&stream, &seed);
        CLEANUP(report_free) report_t whole = {OUTPUT_BYTES_MAX, true}, split = whole;
        bool listening = true;
        for (bytes_t rest = buffer_bytes(&stream); rest.size > 0;)
            listening = report_feed(&split, random_piece(&rest, &seed, 1 + round % 25));
        expect_int(round_name(round), report_feed(&whole, buffer_bytes(&stream)), listening);
        expect_same(round_name(round), &split, &whole);
        finished += whole.outcome == OUTCOME_OK;
        garbled += whole.garbled;
        oversized += whole.oversized_output_bytes > 0;
    }
    assert_true(finished > 50 && garbled > 50 && oversized > 50);
}

TEST(test_random_bytes_stay_bounded)
{
    uint64_t seed = 2;
    CLEANUP(buffer_free) buffer_t noise = {0};
    add_random_bytes(&noise, &seed, 256 * KIB);
    for (int round = 0; round < 100; round++) {
        const char *name = round_name(round);
        CLEANUP(report_free) report_t report = {OUTPUT_BYTES_MAX};
        /* Noise alone would nearly always be refused at its first header. */
        frame_header_t header = {FRAME_WARNING + round % 6, random_below(&seed, 1 << (round % 19))};
        report_feed(&report, (bytes_t){(const char *)&header, sizeof(header)});
        bool listening = true;
        for (bytes_t rest = bytes_slice(buffer_bytes(&noise), round, SIZE_MAX); rest.size > 0;) {
            listening = report_feed(&report, random_piece(&rest, &seed, 4 * KIB));
            expect(name, report.unread.size <= 68 * KIB + sizeof(header));
        }
        expect(name, !listening && report.output.size <= OUTPUT_BYTES_MAX);
        expect(name, report.traceback.size <= TRACEBACK_BYTES_MAX);
        expect(name, text_is_clean(buffer_bytes(&report.traceback)));
    }
}

TEST(test_a_file_that_is_left_out_names_its_limit)
{
    char folder[] = "/tmp/reflex-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    CLEANUP(fd_close) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    CLEANUP(report_free) report_t report = {0};
    fault_t fault;
    file_write(fd, "large", O_CREAT, bytes_of("12"), &fault);
    saved_files_collect(fd, ".", 1, "THE_LIMIT", NULL, NULL, &(buffer_t){0}, &report, &fault);
    unlinkat(fd, "large", 0);
    rmdir(folder);
    assert_int_equal(report.warning_count, 1);
    expect_mention("large", report.warnings[0].data, "past THE_LIMIT");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_cell_may_claim_only_its_own_outcomes),
        cmocka_unit_test(test_frames_out_of_place_garble_for_good),
        cmocka_unit_test(test_size_is_judged_by_the_header_alone),
        cmocka_unit_test(test_texts_are_cleaned_and_then_cut),
        cmocka_unit_test(test_only_the_first_warnings_are_kept),
        cmocka_unit_test(test_overrule_keeps_only_the_warnings),
        cmocka_unit_test(test_a_file_that_is_left_out_names_its_limit),
        cmocka_unit_test(test_any_split_gives_the_same_report),
        cmocka_unit_test(test_random_bytes_stay_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
