#include "store/news.h"

#include "unit.h"

TEST(test_covers_the_range_of_its_jobs)
{
    static const struct {
        const char *name;
        int64_t job;
        bool covered;
    } rows[] = {
        {"below", 4, false},      {"the lowest", 5, true}, {"between", 6, true},
        {"the highest", 9, true}, {"above", 10, false},
    };
    news_t news = {0};
    assert_false(news_covers(&news, 1));
    news_add_job(&news, 7);
    news_add_job(&news, 9);
    news_add_job(&news, 5);
    news_add_job(&news, 8);
    for (EACH_ROW(row, rows))
        expect_int(row->name, news_covers(&news, row->job), row->covered);
}

TEST(test_round_trips)
{
    static const struct {
        const char *name;
        news_t news;
        const char *text;
    } rows[] = {
        {"jobs", {3, INT64_MAX}, "3 9223372036854775807 0 0 0 0 0 0"},
        {"queued", {.queued = 2}, "0 0 2 0 0 0 0 0"},
        {"revoked", {.revoked = 1}, "0 0 0 1 0 0 0 0"},
        {"logs", {.log_min = 4, .log_max = 5}, "0 0 0 0 0 4 5 0"},
        {"catalog", {.catalog = 1}, "0 0 0 0 0 0 0 1"},
        {"flows", {.flows = 1}, "0 0 0 0 1 0 0 0"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(memory_free) char *text = news_format(&row->news);
        expect_bytes(row->name, bytes_of(text), bytes_of(row->text));
        news_t parsed = news_parse(text);
        expect(row->name, memcmp(&parsed, &row->news, sizeof(parsed)) == 0);
    }
}

TEST(test_other_text_is_no_news)
{
    static const char *const texts[] = {"", "hello"};
    for (EACH_ROW(text, texts)) {
        news_t news = news_parse(*text);
        expect(*text, news_format(&news) == NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_covers_the_range_of_its_jobs),
        cmocka_unit_test(test_round_trips),
        cmocka_unit_test(test_other_text_is_no_news),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
