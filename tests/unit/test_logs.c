#include "worker/slot/logs.h"

#include "base/text.h"
#include "proto/bounds.h"
#include "unit.h"

#define LIMIT 1000

typedef struct {
    buffer_t bytes;
    size_t unclean_chunks;
} sink_t;

static void sink_free(sink_t *self)
{
    buffer_free(&self->bytes);
}

static void collect(void *context, int stream, bytes_t chunk)
{
    sink_t *sink = context;
    assert_int_equal(stream, 2);
    assert_in_range(chunk.size, 1, LOG_CHUNK_BYTES_MAX);
    sink->unclean_chunks += !text_is_clean(chunk);
    buffer_add(&sink->bytes, chunk);
}

/* In one piece if `piece_max` is 0; otherwise in random ones, with flushes between. */
static sink_t pass_through(bytes_t input, int64_t limit, uint64_t *seed, size_t piece_max)
{
    sink_t sink = {0};
    logs_t logs = {limit, collect, &sink, 2};
    if (piece_max == 0)
        logs_add(&logs, input);
    while (piece_max > 0 && input.size > 0) {
        logs_add(&logs, random_piece(&input, seed, piece_max));
        assert_true(logs.tail.size <= (size_t)limit + 1 && logs.pending.size < LOG_CHUNK_BYTES_MAX);
        if (random_below(seed, 3) == 0)
            logs_flush(&logs);
    }
    logs_finish(&logs);
    return sink;
}

static void expect_kept(const char *name, bytes_t input, size_t limit, bytes_t output)
{
    if (input.size <= limit) {
        expect_bytes(name, output, input);
        return;
    }
    expect(name, output.size <= limit);
    const char *mark = memmem(output.data, output.size, "\n[... ", 6);
    expect(name, mark);
    expect_mention(name, mark, " bytes cut here (REFLEX_LOG_MB) ...]\n");
    size_t head = mark - output.data, tail_at = strchr(mark + 1, '\n') + 1 - output.data;
    size_t tail = output.size - tail_at;
    expect(name, head + 3 >= limit / 2 && tail + 131 >= limit / 2);
    expect_bytes(name, bytes_slice(output, 0, head), bytes_slice(input, 0, head));
    expect_bytes(name, bytes_slice(output, tail_at, tail),
                 bytes_slice(input, input.size - tail, tail));
    expect_int(name, strtoll(mark + 6, NULL, 10), input.size - head - tail);
}

TEST(test_cuts_only_past_the_limit)
{
    static const struct {
        const char *name;
        size_t size, limit;
    } rows[] = {
        {"nothing", 0, LIMIT},
        {"just the head", LIMIT / 2, LIMIT},
        {"below the limit", LIMIT - 1, LIMIT},
        {"at the limit", LIMIT, LIMIT},
        {"above the limit", LIMIT + 1, LIMIT},
        {"far above the limit", (size_t)100 * LIMIT, LIMIT},
        {"at an odd limit", LIMIT + 1, LIMIT + 1},
        {"many chunks, at the limit", MIB, MIB},
        {"many chunks, above the limit", MIB + 1, MIB},
    };
    uint64_t seed = 1;
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t input = {0};
        add_random_text(&input, &seed, row->size);
        CLEANUP(sink_free)
        sink_t sink = pass_through(buffer_bytes(&input), (int64_t)row->limit, &seed, 0);
        expect_kept(row->name, buffer_bytes(&input), row->limit, buffer_bytes(&sink.bytes));
        expect_int(row->name, sink.unclean_chunks, 0);
    }
}

TEST(test_flush_holds_back_half_a_character_until_the_end)
{
    CLEANUP(sink_free) sink_t sink = {0};
    logs_t logs = {LIMIT, collect, &sink, 2};
    logs_add(&logs, BYTES("x\xe2\x82"));
    assert_int_equal(sink.bytes.size, 0);
    logs_flush(&logs);
    assert_string_equal(sink.bytes.data, "x");
    logs_finish(&logs);
    assert_string_equal(sink.bytes.data, "x\xe2\x82");
}

TEST(test_any_split_gives_the_same_bytes)
{
    static const size_t piece_sizes[] = {1, 7, LIMIT / 2, (size_t)3 * LIMIT};
    uint64_t seed = 2;
    for (int round = 0; round < 600; round++) {
        const char *name = round_name(round);
        bool is_text = round % 2;
        CLEANUP(buffer_free) buffer_t input = {0};
        size_t size = random_below(&seed, (size_t)3 * LIMIT),
               piece_max = random_pick(&seed, piece_sizes);
        (is_text ? add_random_text : add_random_bytes)(&input, &seed, size);

        CLEANUP(sink_free) sink_t whole = pass_through(buffer_bytes(&input), LIMIT, &seed, 0);
        CLEANUP(sink_free)
        sink_t split = pass_through(buffer_bytes(&input), LIMIT, &seed, piece_max);
        expect_bytes(name, buffer_bytes(&split.bytes), buffer_bytes(&whole.bytes));
        expect_kept(name, buffer_bytes(&input), LIMIT, buffer_bytes(&split.bytes));
        expect(name, !is_text || split.unclean_chunks == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cuts_only_past_the_limit),
        cmocka_unit_test(test_flush_holds_back_half_a_character_until_the_end),
        cmocka_unit_test(test_any_split_gives_the_same_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
