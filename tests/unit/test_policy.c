#include "rules/bot/policy.h"

#include <math.h>

#include "unit.h"

#define STEPS 400
#define SEEDS 40

static settings_t usual(const char *exploration)
{
    settings_t settings;
    fault_t fault;
    setenv("POLICY_EXPLORATION", exploration, true);
    assert_int_equal(settings_load(&settings, &fault), 0);
    return settings;
}

static double uniform(uint64_t *seed)
{
    return (double)(random_next(seed) >> 11) * 0x1p-53;
}

TEST(test_rewards_and_updates)
{
    settings_t settings = usual(SOFTMAX);
    assert_true(policy_reward(true, NAN) == 1 && policy_reward(false, NAN) == -1);
    assert_true(policy_reward(true, 1) == 1.5 && policy_reward(false, -3) == -1.75);
    assert_true(policy_reward(true, -1e6) > policy_reward(false, 1e6));

    json_auto_t *table =
        json_pack("{s:{s:f, s:f}, s:{s:f}}", "a", "x", 2.0, "y", 4.0, "b", "y", 10.0);
    assert_true(policy_value(table, "z", "a") == 3 && policy_value(table, "x", "c") == 0);
    assert_true(fabs(policy_learn(&settings, table, "x", "a", 1, "y") - 6) < 1e-12);
    assert_true(fabs(policy_value(table, "x", "a") - 6) < 1e-12);
}

TEST(test_choices)
{
    static const struct {
        const char *name, *exploration;
        double values[3], dice[2];
        size_t index;
        bool explored;
    } rows[] = {
        {"below epsilon", EPSILON_GREEDY, {0, 5, 1}, {0.099, 0.9}, 2, true},
        {"at epsilon", EPSILON_GREEDY, {0, 5, 1}, {0.1, 0.9}, 1, false},
        {"above epsilon", EPSILON_GREEDY, {0, 5, 1}, {0.101, 0}, 1, false},
        {"a tie, one way", EPSILON_GREEDY, {5, 0, 5}, {0.5, 0.49}, 0, false},
        {"a tie, the other", EPSILON_GREEDY, {5, 0, 5}, {0.5, 0.5}, 2, false},
        {"inside a share of 1 / (2 + e)", SOFTMAX, {0, 0, 1}, {0, 0.211}, 0, true},
        {"past it", SOFTMAX, {0, 0, 1}, {0, 0.213}, 1, true},
        {"values that exp() could not take", SOFTMAX, {1e6, 2e6, -1e6}, {0, 0.999}, 1, false},
    };
    for (EACH_ROW(row, rows)) {
        settings_t settings = usual(row->exploration);
        choice_t choice = policy_choose(&settings, row->values, 3, row->dice);
        expect_int(row->name, choice.index, row->index);
        expect_int(row->name, choice.explored, row->explored);
    }
}

/* Returns how often the second half of the steps took strategy `better`, whose patches are accepted
 * four times in five. The other's are once in five. */
static int simulate(const settings_t *settings, uint64_t seed, size_t better)
{
    static const char *const strategies[] = {"a", "b"};
    json_auto_t *table = json_object();
    const char *state = "none";
    int taken = 0;
    for (int step = 0; step < STEPS; step++) {
        double dice[2], values[2];
        for (size_t i = 0; i < 2; i++) {
            dice[i] = uniform(&seed);
            values[i] = policy_value(table, state, strategies[i]);
        }
        size_t strategy = policy_choose(settings, values, 2, dice).index;
        bool accepted = uniform(&seed) < (strategy == better ? 0.8 : 0.2);
        const char *verdict = accepted ? "accepted" : "rejected";
        policy_learn(settings, table, state, strategies[strategy], policy_reward(accepted, NAN),
                     verdict);
        state = verdict;
        taken += step >= STEPS / 2 && strategy == better;
    }
    return taken;
}

TEST(test_both_explorations_come_to_prefer_the_better_strategy)
{
    static const char *const explorations[] = {EPSILON_GREEDY, SOFTMAX};
    for (EACH_ROW(exploration, explorations)) {
        settings_t settings = usual(*exploration);
        int total = 0, least = STEPS;
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            int taken = simulate(&settings, seed, seed % 2);
            total += taken;
            least = MIN(least, taken);
        }
        print_message("%s: %d%% of the later choices, and at least %d%%\n", *exploration,
                      200 * total / (SEEDS * STEPS), 200 * least / STEPS);
        expect(*exploration, total > 0.8 * SEEDS * STEPS / 2 && least > STEPS / 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rewards_and_updates),
        cmocka_unit_test(test_choices),
        cmocka_unit_test(test_both_explorations_come_to_prefer_the_better_strategy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
