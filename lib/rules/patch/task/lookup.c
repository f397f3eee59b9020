#include "rules/patch/task/lookup.h"

#include <ctype.h>

#include "base/text.h"
#include "rules/flow/task.h"
#include "rules/patch/test_name.h"

#define DETAIL_BYTES_MAX 600
#define PYTHON_SUFFIX ".py"

/* A path has a dot before and after each word, so that a search for text finds only whole words. */
typedef struct {
    const char *by_file;   /* .tests.test_cart.py.TestCart.test_add. */
    const char *by_module; /* .tests.test_cart.TestCart.test_add. */
} word_paths_t;

struct test_lookup {
    const test_results_t *tests;
    const json_t *aliases;
    word_paths_t *paths; /* One for each test. */
    json_t *by_word;     /* For each word, the places of the tests that have it. */
    arena_t arena;
};

/* The later a fit comes here, the closer it is. */
typedef enum {
    FIT_NONE,
    FIT_INSIDE,
    FIT_START,
    FIT_END,
    FIT_WHOLE,
} fit_t;

static const char *path_of(arena_t *arena, bytes_t function)
{
    buffer_t path = {0};
    buffer_add(&path, bytes_of("."));
    for (size_t i = 0; i <= function.size; i++) {
        bool ends_word = i == function.size || strchr("/\\:.", function.data[i]);
        if (!ends_word)
            buffer_append(&path, function.data + i, 1);
        else if (path.data[path.size - 1] != '.')
            buffer_add(&path, bytes_of("."));
    }
    return arena_keep_buffer(arena, &path).data;
}

static word_paths_t paths_of(arena_t *arena, const char *name)
{
    const char *by_file = path_of(arena, test_name_function(name));
    const char *suffix = strstr(by_file, PYTHON_SUFFIX ".");
    if (!suffix)
        return (word_paths_t){by_file, by_file};
    return (word_paths_t){by_file, arena_format(arena, "%.*s%s", (int)(suffix - by_file), by_file,
                                                suffix + strlen(PYTHON_SUFFIX))};
}

static void index_words(test_lookup_t *self, size_t place)
{
    for (bytes_t rest = bytes_of(self->paths[place].by_file + 1), word;
         bytes_split(&rest, '.', &word);) {
        json_t *places = json_object_getn(self->by_word, word.data, word.size);
        if (!places)
            json_object_setn_new_nocheck(self->by_word, word.data, word.size,
                                         places = json_array());
        const json_t *last = json_array_get(places, json_array_size(places) - 1);
        if (!last || json_integer_value(last) != (json_int_t)place)
            json_array_append_new(places, json_integer((json_int_t)place));
    }
}

test_lookup_t *test_lookup_new(const test_results_t *tests, const json_t *aliases)
{
    test_lookup_t *self = memory_new(1, sizeof(*self));
    *self = (test_lookup_t){tests, aliases};
    self->paths = arena_alloc(&self->arena, tests->count, sizeof(word_paths_t));
    self->by_word = arena_keep_json(&self->arena, json_object());
    for (size_t place = 0; place < tests->count; place++) {
        self->paths[place] = paths_of(&self->arena, tests->items[place].name);
        index_words(self, place);
    }
    return self;
}

void test_lookup_destroy(test_lookup_t **self_p)
{
    if (*self_p)
        arena_free(&(*self_p)->arena);
    free(*self_p);
    *self_p = NULL;
}

/* What a name asks for. */
typedef struct {
    const char *path;
    const char *row; /* It is empty if any row will do. */
    bool is_cut;     /* SWE-bench has cut some rows at their first space, as in test_log[a. */
} wanted_t;

static size_t dotted_size(const char *text)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || text[size] == '_' || text[size] == '.' ||
           text[size] & 0x80)
        size++;
    return size;
}

/* unittest prints "test_add (cart.TestCart)", or "test_add (cart.TestCart.test_add)" from Python
 * 3.11 on. Returns the dotted name of such a test, or NULL for any other name. */
static const char *from_unittest(arena_t *arena, const char *name)
{
    bytes_t method = {name, dotted_size(name)};
    if (method.size == 0 || strncmp(name + method.size, " (", 2) != 0)
        return NULL;
    bytes_t owner = {name + method.size + 2, dotted_size(name + method.size + 2)};
    const char *dot = memrchr(owner.data, '.', owner.size);
    if (!dot || owner.data[owner.size] != ')')
        return NULL;
    if (bytes_equal(bytes_slice(owner, dot + 1 - owner.data, SIZE_MAX), method))
        owner.size = dot - owner.data;
    return arena_format(arena, "%.*s.%.*s", BYTES_FORMAT(owner), BYTES_FORMAT(method));
}

static wanted_t read_name(arena_t *arena, const char *name)
{
    const char *dotted = from_unittest(arena, name);
    if (dotted)
        return (wanted_t){path_of(arena, bytes_of(dotted)), ""};
    int open = 0;
    for (const char *at = name; *at; at++)
        open += (*at == '[') - (*at == ']');
    const char *row = open > 0 ? strchr(name, '[') : test_name_row(name);
    return (wanted_t){path_of(arena, (bytes_t){name, row - name}), row, open > 0};
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && string_is(text + strlen(text) - strlen(end), end);
}

static bool has_row(const wanted_t *wanted, const char *name)
{
    const char *row = test_name_row(name);
    size_t size = strlen(wanted->row);
    if (strncmp(row, wanted->row, size) == 0)
        return size == 0 || wanted->is_cut || !row[size] || strchr("[ ", row[size]);
    /* SWE-bench keeps only the last part of a row that is a path. */
    return strncmp(wanted->row, "[/", 2) == 0 && row[0] == '[' && row[1] == '/' &&
           ends_with(row, wanted->row + 1);
}

static fit_t fit_of(const test_lookup_t *self, const wanted_t *wanted, size_t place)
{
    const word_paths_t *paths = &self->paths[place];
    const char *path = strstr(wanted->path, PYTHON_SUFFIX ".") ? paths->by_file : paths->by_module;
    const char *found = strstr(path, wanted->path);
    if (!found || !has_row(wanted, self->tests->items[place].name))
        return FIT_NONE;
    if (ends_with(path, wanted->path))
        return string_is(path, wanted->path) ? FIT_WHOLE : FIT_END;
    return found == path ? FIT_START : FIT_INSIDE;
}

/* Returns the places of the tests that have the rarest of the path's words. */
static const json_t *candidates(const test_lookup_t *self, const char *path)
{
    const json_t *fewest = NULL;
    for (bytes_t rest = bytes_of(path + 1), word; bytes_split(&rest, '.', &word);) {
        const json_t *places = json_object_getn(self->by_word, word.data, word.size);
        if (!places)
            return NULL;
        if (!fewest || json_array_size(places) < json_array_size(fewest))
            fewest = places;
    }
    return fewest;
}

static found_tests_t find(test_lookup_t *self, const char *name)
{
    wanted_t wanted = read_name(&self->arena, name);
    const test_t *exact = test_results_find(self->tests, name);
    const json_t *places = exact && wanted.row[0] ? NULL : candidates(self, wanted.path);
    found_tests_t found = {0};
    fit_t best = FIT_INSIDE;
    for (size_t i = 0; i < json_array_size(places); i++) {
        size_t place = json_integer_value(json_array_get(places, i));
        fit_t fit = fit_of(self, &wanted, place);
        if (fit < best)
            continue;
        found.count = fit > best ? 0 : found.count;
        best = fit;
        found.items = memory_grow(found.items, found.count, sizeof(test_t *));
        found.items[found.count++] = &self->tests->items[place];
    }
    if (exact && found.count == 0) {
        found.items = memory_grow(found.items, 0, sizeof(test_t *));
        found.items[found.count++] = exact;
    }
    arena_keep(&self->arena, found.items, free);
    return found;
}

found_tests_t test_lookup_find(test_lookup_t *self, const char *name)
{
    found_tests_t found = find(self, name);
    const char *meant = json_string_value(json_object_get(self->aliases, name));
    return found.count == 0 && meant ? find(self, meant) : found;
}

/* A runner says why a test failed at the end of what it prints. The test's own statement may be far
 * above that, on the first line that pytest marks with `>`. */
static void add_excerpt(buffer_t *out, bytes_t whole)
{
    bytes_t end = text_tail(whole, DETAIL_BYTES_MAX), cut;
    if (end.size < whole.size) {
        char separator = memchr(end.data, '\n', end.size - 1) ? '\n' : ' ';
        if (memchr(end.data, separator, end.size))
            bytes_split(&end, separator, &cut);
        bytes_t before = bytes_slice(whole, 0, whole.size - end.size), line;
        while (out->size == 0 && bytes_split(&before, '\n', &line))
            if (bytes_is(bytes_slice(line, 0, 2), "> "))
                buffer_format(out, "%.*s\n", BYTES_FORMAT(text_head(line, DETAIL_BYTES_MAX / 2)));
        buffer_add(out, bytes_of("...\n"));
    }
    buffer_add(out, end);
}

json_t *test_lookup_describe(const char *name, const test_t *test)
{
    CLEANUP(buffer_free) buffer_t excerpt = {0};
    if (test && test->detail)
        add_excerpt(&excerpt, bytes_of(test->detail));
    bytes_t detail = test && test->detail ? buffer_bytes(&excerpt) : BYTES_NONE;
    return json_pack("{s:s, s:s?, s:s, s:o}", "name", name, "test", test ? test->name : NULL,
                     "outcome", test ? test_result_name(test->result) : "missing", "detail",
                     evidence_text(detail, SIZE_MAX));
}

/* A file that cannot be imported has a result of its own, in place of those of its tests. */
static const test_t *find_broken_file(const test_lookup_t *self, const char *name)
{
    bytes_t file = test_name_file(name);
    CLEANUP(memory_free) char *path = file.data ? bytes_string(file) : NULL;
    const test_t *test = test_results_find(self->tests, path);
    return test && test->result != TEST_PASSED ? test : NULL;
}

json_t *test_lookup_unmet(test_lookup_t *self, const json_t *names)
{
    json_t *unmet = json_array();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        found_tests_t found = test_lookup_find(self, name);
        if (found.count == 0)
            json_array_append_new(unmet, test_lookup_describe(name, find_broken_file(self, name)));
        ITEMS_EACH (test, found)
            if ((*test)->result != TEST_PASSED)
                json_array_append_new(unmet, test_lookup_describe(name, *test));
    }
    return unmet;
}
