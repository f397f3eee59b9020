#include "rules/ci/orders.h"

#include "unit.h"

static const char *text_at(arena_t *arena, bytes_t object, const char *key)
{
    json_t *parsed = arena_keep_json(arena, json_loadb(object.data, object.size, 0, NULL));
    const json_t *value = json_object_get(parsed, key);
    if (json_is_string(value))
        return json_string_value(value);
    return arena_keep(arena, json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY), free);
}

/* A variant is a letter, which is its recipe's digest too; but n has no recipe, and x no test. */
static repository_plan_t plan_of(const char *letters, arena_t *arena)
{
    size_t count = strlen(letters);
    repository_plan_t plan = {.variants = {arena_alloc(arena, count, sizeof(variant_t)), count}};
    for (size_t i = 0; i < count; i++) {
        variant_t *variant = &plan.variants.items[i];
        variant->name = count > 1 ? arena_format(arena, "v%zu", i) : "";
        if (letters[i] != 'x')
            variant->test = arena_keep_json(arena, json_pack("[s]", "pytest"));
        if (letters[i] != 'n') {
            variant->recipe = arena_keep_json(arena, json_object());
            variant->digest = arena_format(arena, "%c", letters[i]);
        }
    }
    return plan;
}

static bytes_t labels_of(orders_t orders, arena_t *arena)
{
    buffer_t labels = {0};
    buffer_format(&labels, "%s", "");
    ITEMS_EACH (order, orders)
        buffer_format(&labels, "%" PRId64 "[%.*s]", order->round, BYTES_FORMAT(order->label));
    return arena_keep_buffer(arena, &labels);
}

TEST(test_the_jobs_of_a_plan)
{
    static const struct {
        const char *variants;
        int64_t shards;
        const char *setups, *commands;
    } rows[] = {
        {"n", 1, "", "0[]"},
        {"a", 2, "0[set-up]", "0[1/2]1[2/2]"},
        {"naba", 1, "1[set-up v1]2[set-up v2]", "0[v0]1[v1]2[v2]3[v3]"},
        {"aa", 2, "0[set-up v0]", "0[v0 1/2]1[v0 2/2]2[v1 1/2]3[v1 2/2]"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        repository_plan_t plan = plan_of(row->variants, &arena);
        ci_request_t request = {.shards = row->shards};
        expect_bytes(row->variants, labels_of(orders_of_setups(&arena, &request, &plan), &arena),
                     bytes_of(row->setups));
        expect_bytes(row->variants,
                     labels_of(orders_of_shards(&arena, &request, &plan, &(tasks_t){0}), &arena),
                     bytes_of(row->commands));
    }
}

TEST(test_refusals)
{
    static const struct {
        const char *variants;
        int64_t shards;
        const char *why_no_shards, *refusal;
    } rows[] = {
        {"a", 1, "make cannot list"},
        {"ab", 128},
        {"a", 2, "make cannot list", "make cannot list"},
        {"ax", 1, NULL, "no test command"},
        {"ab", 129, NULL, "more than the 256 jobs"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        repository_plan_t plan = plan_of(row->variants, &arena);
        plan.why_no_shards = row->why_no_shards;
        const char *why = orders_why_refused(&arena, &(ci_request_t){.shards = row->shards}, &plan);
        expect_int(row->variants, why != NULL, row->refusal != NULL);
        if (row->refusal)
            expect_mention(row->variants, why, row->refusal);
    }
}

TEST(test_who_shares_layers_and_caches)
{
    static const struct {
        const char *name, *project;
        int64_t token_id;
        bool is_untrusted;
        const char *scope;
        bool has_usual_cache;
    } rows[] = {
        {"the usual run", "shop", 7, false, "ci:7", true},
        {"another project", "blog", 7, false, "ci:7", false},
        {"another token", "shop", 8, false, "ci:8", false},
        {"a fork", "shop", 7, true, "flow:99", true},
    };
    CLEANUP(arena_free) arena_t arena = {0};
    const char *usual_cache = NULL, *usual_scope = NULL;
    for (EACH_ROW(row, rows)) {
        repository_plan_t plan = plan_of("a", &arena);
        ci_request_t request = {99,
                                row->token_id,
                                bytes_of(row->project),
                                .variables = BYTES("{}"),
                                .shards = 1,
                                .names_project = true,
                                .is_untrusted = row->is_untrusted,
                                .hosts = BYTES("a")};
        wants_t setup = orders_of_setups(&arena, &request, &plan).items->job.wants;
        bytes_t field =
            orders_of_shards(&arena, &request, &plan, &(tasks_t){0}).items->job.wants.setup;
        const char *cache = text_at(&arena, field, "cache_scope");
        usual_cache = usual_cache ? usual_cache : cache;
        expect_mention(row->name, text_at(&arena, setup.setup, "scope"), row->scope);
        expect_mention(row->name, text_at(&arena, field, "scope"), row->scope);
        const char *scope = text_at(&arena, field, "scope");
        usual_scope = usual_scope ? usual_scope : scope;
        expect_int(row->name, string_is(scope, usual_scope), row == rows);
        expect_int(row->name, string_is(cache, usual_cache), row->has_usual_cache);
        expect_int(row->name, string_is(text_at(&arena, field, "writes_caches"), "true"),
                   !row->is_untrusted);
        expect_int(row->name, setup.variables.data || setup.hosts.data, false);
    }
}

TEST(test_shards_are_pinned_to_their_own_set_up)
{
    CLEANUP(arena_free) arena_t arena = {0};
    repository_plan_t plan = plan_of("aba", &arena);
    setup_report_t of_a = {.runtime = {(const char *[]){"a==1"}, 1}};
    setup_report_t of_b = {.runtime = {(const char *[]){"b==2"}, 1}};
    task_t setups[] = {{.purpose = BYTES(PURPOSE_SETUP), .round = 0, .report = &of_a},
                       {.purpose = BYTES(PURPOSE_SETUP), .round = 1, .report = &of_b}};
    orders_t orders =
        orders_of_shards(&arena, &(ci_request_t){.shards = 1}, &plan, &(tasks_t){setups, 2});
    ITEMS_EACH (order, orders)
        expect_mention("pins", text_at(&arena, order->job.wants.setup, "pins"),
                       order->round == 1 ? "b==2" : "a==1");
}

TEST(test_packages_stay_words)
{
    static const struct {
        const char *packages, *setup;
    } rows[] = {
        {" \r\n\n", NULL},
        {"six\r\n\nb==1\n", "pip install -- six b==1"},
        {"a>=1; os_name == 'posix'", "pip install -- 'a>=1; os_name == '\\''posix'\\'''"},
        {"$(id)", "pip install -- '$(id)'"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(arena_free) arena_t arena = {0};
        const variant_t *variant =
            orders_plain_plan(&arena, NULL, bytes_of(row->packages))->variants.items;
        expect_bytes(row->packages,
                     bytes_of(json_string_value(json_object_get(variant->recipe, "setup"))),
                     bytes_of(row->setup));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_jobs_of_a_plan),
        cmocka_unit_test(test_refusals),
        cmocka_unit_test(test_who_shares_layers_and_caches),
        cmocka_unit_test(test_shards_are_pinned_to_their_own_set_up),
        cmocka_unit_test(test_packages_stay_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
