#include "rules/patch/pairing.h"

#include "rules/patch/moves.h"
#include "rules/patch/test_name.h"

static const char *name_at(const json_t *names, size_t place)
{
    return json_string_value(json_array_get(names, place));
}

bool test_is_real(const test_t *test)
{
    return !string_is(test->name, TEST_EXIT_STATUS) && !test->is_collecting;
}

/* Adds the function of each test that `others` lacks, as a key. */
static void add_unshared_functions(json_t *functions, const test_results_t *tests,
                                   const test_results_t *others)
{
    ITEMS_EACH (test, *tests)
        if (!test_results_find(others, test->name) && test_is_real(test))
            json_object_setn(functions, test->name, test_name_function(test->name).size,
                             json_true());
}

/* Returns the names of the tests of each of these functions that has any, in their order. */
static json_t *rows_by_function(const test_results_t *tests, const json_t *functions)
{
    json_t *rows = json_object();
    for (size_t i = 0; json_object_size(functions) > 0 && i < tests->count; i++) {
        const char *name = tests->items[i].name;
        size_t size = test_name_function(name).size;
        if (!json_object_getn(functions, name, size))
            continue;
        if (!json_object_getn(rows, name, size))
            json_object_setn_new(rows, name, size, json_array());
        json_array_append_new(json_object_getn(rows, name, size), json_string(name));
    }
    return rows;
}

static json_t *without_keys_of(json_t *object, json_t *others)
{
    json_t *rest = json_copy(object);
    const char *key;
    const json_t *unused;
    json_object_foreach (others, key, unused)
        json_object_del(rest, key);
    return rest;
}

/* Either name may be NULL, for a test that has no partner. */
static void pair(pairing_t *self, const char *before, const char *after)
{
    if (string_is(before, after))
        return;
    if (before)
        json_object_set_new(self->successors, before, after ? json_string(after) : json_null());
    if (after)
        json_object_set_new(self->origins, after, before ? json_string(before) : json_null());
    if (before && after && test_results_find(self->runs.after, before) &&
        !test_results_find(self->runs.unedited, before))
        json_object_set(self->guessed, after, json_true());
}

/* Pairs two lists of names in their order. The longer one gives up its surplus where the results
 * differ. Lists of one length are paired place by place, so a mended row pays for no other. */
static void pair_in_order(pairing_t *self, const json_t *before, const json_t *after)
{
    for (size_t i = 0, j = 0; name_at(before, i) || name_at(after, j);) {
        const char *earlier = name_at(before, i), *later = name_at(after, j);
        size_t earlier_left = json_array_size(before) - i, later_left = json_array_size(after) - j;
        bool are_alike = earlier && later &&
                         test_results_get(self->runs.before, earlier) ==
                             test_results_get(self->runs.after, later);
        if (!are_alike && earlier_left > later_left)
            later = NULL;
        else if (!are_alike && earlier_left < later_left)
            earlier = NULL;
        pair(self, earlier, later);
        i += earlier != NULL;
        j += later != NULL;
    }
}

/* Where rows were added or taken away, one that is named by its place may now be another row. That
 * matters only if its result has changed, and the code is not known to be the cause. */
static bool may_be_renumbered(const pairing_t *self, const char *before, const char *after)
{
    test_result_t result = test_results_get(self->runs.after, after);
    return test_name_is_numbered(before) && result != test_results_get(self->runs.before, before) &&
           result != test_results_get(self->runs.unedited, before);
}

/* Ids that are drawn at random can come up twice, so one that varies speaks for its function's. */
static bool has_varying_row(const pairing_t *self, const json_t *rows)
{
    for (size_t i = 0; self->runs.repeated && i < json_array_size(rows); i++)
        if (!test_results_find(self->runs.repeated, name_at(rows, i)))
            return true;
    return false;
}

/* Returns those of a function's earlier rows that are to be paired by their order. `unpaired` has
 * its later names, by their rows; this takes out those that it pairs by their ids. */
static json_t *pair_by_id(pairing_t *self, const json_t *before, json_t *unpaired,
                          bool *ret_has_unexplained)
{
    json_t *rest = json_array();
    bool is_resized = json_array_size(before) != json_object_size(unpaired);
    bool ids_vary = has_varying_row(self, before);
    for (size_t i = 0; i < json_array_size(before); i++) {
        const char *name = name_at(before, i), *row = test_name_row(name);
        const char *same = json_string_value(json_object_get(unpaired, row));
        if (same && !(is_resized && may_be_renumbered(self, name, same))) {
            pair(self, name, same);
            json_object_del(unpaired, row);
        } else if (same || ids_vary || test_name_has_address(name) ||
                   test_results_find(self->runs.unedited, name)) {
            json_array_append_new(rest, json_string(name));
        } else {
            *ret_has_unexplained = true;
        }
    }
    return rest;
}

static bool count_up_from(const json_t *rows, int64_t start)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (test_name_first_number(name_at(rows, i)) != start + (int64_t)i)
            return false;
    return true;
}

static numbering_t numbering_of(const json_t *before, const json_t *after)
{
    numbering_t numbering = {MAX(json_array_size(before), json_array_size(after))};
    for (int64_t start = 0; start <= 1; start++)
        numbering.first_counts |= count_up_from(before, start) && count_up_from(after, start);
    return numbering;
}

/* Returns the names in lists, by what is left of their rows without the numbers of their places. */
static json_t *group_unnumbered(const json_t *names, numbering_t numbering)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(names); i++) {
        CLEANUP(memory_free) char *key = test_name_row_unnumbered(name_at(names, i), numbering);
        if (!json_object_get(groups, key))
            json_object_set_new(groups, key, json_array());
        json_array_append(json_object_get(groups, key), json_array_get(names, i));
    }
    return groups;
}

static json_t *without_partner(const json_t *names, const json_t *partners)
{
    json_t *rest = json_array();
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_null(json_object_get(partners, name_at(names, i))))
            json_array_append(rest, json_array_get(names, i));
    return rest;
}

/* Pairs the rows whose ids an edit to the tests has changed. Those that differ in more than their
 * numbers are still compared, so that an old failure under a new id is no new failure. */
static void pair_edited(pairing_t *self, const json_t *before, const json_t *after,
                        numbering_t numbering)
{
    json_auto_t *sources = group_unnumbered(before, numbering);
    json_auto_t *targets = group_unnumbered(after, numbering);
    const char *key;
    const json_t *group;
    json_object_foreach (sources, key, group)
        pair_in_order(self, group, json_object_get(targets, key));
    json_object_foreach (targets, key, group)
        if (!json_object_get(sources, key))
            pair_in_order(self, NULL, group);

    json_auto_t *earlier = without_partner(before, self->successors);
    json_auto_t *later = without_partner(after, self->origins);
    pair_in_order(self, earlier, later);
    for (size_t i = 0; i < json_array_size(earlier); i++) {
        const char *name = name_at(earlier, i);
        if (*test_name_row(name) && !test_name_has_address(name))
            json_object_set(self->replaced, name, json_true());
    }
}

static void note_lookalikes(pairing_t *self, const json_t *rows, numbering_t numbering,
                            bool ids_vary)
{
    json_auto_t *groups = group_unnumbered(rows, numbering);
    const char *key;
    const json_t *group;
    json_object_foreach (groups, key, group)
        for (size_t i = 0; i < json_array_size(group); i++)
            if (json_array_size(group) > 1 || ids_vary || test_name_has_address(name_at(group, i)))
                json_object_set(self->lookalikes, name_at(group, i), json_true());
}

static void pair_rows(pairing_t *self, const json_t *before, const json_t *after)
{
    json_auto_t *unpaired = json_object(), *later = json_array();
    numbering_t numbering = numbering_of(before, after);
    size_t i;
    json_t *name;
    json_array_foreach (after, i, name)
        json_object_set(unpaired, test_name_row(json_string_value(name)), name);
    bool has_unexplained = false, ids_vary = has_varying_row(self, before);
    json_auto_t *earlier = pair_by_id(self, before, unpaired, &has_unexplained);
    const char *row;
    json_object_foreach (unpaired, row, name)
        json_array_append(later, name);
    self->may_vary |= has_unexplained && json_array_size(later) > 0;
    if (ids_vary)
        pair_in_order(self, earlier, later);
    else
        pair_edited(self, earlier, later, numbering);
    if (json_array_size(after) > 0)
        note_lookalikes(self, before, numbering, ids_vary);
}

/* Other runners than pytest put what varies anywhere in a name, so the function's name varies. */
static void pair_varying_functions(pairing_t *self, json_t *gone, json_t *added)
{
    json_auto_t *earlier = json_array(), *later = json_array();
    const char *function;
    json_t *rows;
    json_object_foreach (added, function, rows)
        if (test_results_find(self->runs.after, function))
            json_array_append_new(later, json_string(function));
    json_object_foreach (gone, function, rows) {
        if (!test_results_find(self->runs.before, function) ||
            test_results_find(self->runs.unedited, function))
            continue;
        self->may_vary |= json_array_size(later) > 0;
        if (pairing_varies(self, function))
            json_array_append_new(earlier, json_string(function));
    }
    pair_in_order(self, earlier, later);
}

pairing_t pairing_find(pairing_runs_t runs)
{
    json_auto_t *functions = json_object();
    add_unshared_functions(functions, runs.before, runs.after);
    add_unshared_functions(functions, runs.after, runs.before);
    json_auto_t *before = rows_by_function(runs.before, functions);
    json_auto_t *after = rows_by_function(runs.after, functions);
    json_auto_t *gone = without_keys_of(before, after), *added = without_keys_of(after, before);

    pairing_t self = {
        runs,          json_object(), json_object(), moves_follow(gone, added, runs.renamed),
        json_object(), json_object(), json_object()};
    const char *function;
    const json_t *rows;
    json_object_foreach (before, function, rows) {
        const char *moved = json_string_value(json_object_get(self.moves, function));
        if (!json_object_get(gone, function))
            pair_rows(&self, rows, json_object_get(after, moved ? moved : function));
    }
    pair_varying_functions(&self, gone, added);
    return self;
}

void pairing_free(pairing_t *self)
{
    json_decref(self->origins);
    json_decref(self->successors);
    json_decref(self->moves);
    json_decref(self->guessed);
    json_decref(self->replaced);
    json_decref(self->lookalikes);
    *self = (pairing_t){0};
}

static const char *partner_of(const json_t *partners, const test_results_t *tests, const char *name)
{
    const json_t *partner = json_object_get(partners, name);
    return partner ? json_string_value(partner) : test_results_find(tests, name) ? name : NULL;
}

const char *pairing_origin(const pairing_t *self, const char *name)
{
    return partner_of(self->origins, self->runs.before, name);
}

const char *pairing_successor(const pairing_t *self, const char *name)
{
    return partner_of(self->successors, self->runs.after, name);
}

/* An address can repeat in two runs of one tree, which are forks of one process, and still change
 * with any patch. */
bool pairing_varies(const pairing_t *self, const char *name)
{
    return name && (test_name_has_address(name) ||
                    (self->runs.repeated && !test_results_find(self->runs.repeated, name)));
}
