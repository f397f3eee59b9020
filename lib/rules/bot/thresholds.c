#include "rules/bot/thresholds.h"

#include <ctype.h>
#include <stddef.h>

#include "base/labels.h"
#include "base/payload.h"
#include "base/vocabulary.h"
#include "rules/bot/lookalikes.h"
#include "rules/bot/words.h"
#include "rules/evidence/scrutiny.h"

#define SOURCE_BUILT_IN "built_in"
#define RERUNS_MAX 20
#define WORDS_BYTES_MAX (64 * KIB)

typedef enum {
    ANY_NUMBER,
    INCREASE,
    SHARE,
    FACTOR,
    BUDGET,
    SCRUTINY,
    TIMEOUT,
    MEMORY,
    PROCESSES,
    RERUNS,
    FLAG,
    NAME,
    HASH,
    WORDS,    /* This type and all after it may be given as a list. */
    PATTERNS, /* words that commas may also separate */
    LABELS,   /* labels that commas may also separate */
    COMMAND,  /* at least one word */
} threshold_type_t;

struct threshold {
    const char *key;
    threshold_type_t type;
    const char *initial; /* NULL if there is no default, or if a setting gives it */
    /* The fleet's setting that gives it for every bot, if any, and where settings_t has its text.
     */
    const char *setting;
    size_t setting_offset;
};

#define SETTING(name, field) name, offsetof(settings_t, field)

static const threshold_t table[] = {
    {"roi_drop", ANY_NUMBER, "-0.1"},
    {"error_increase", INCREASE, "1"},
    {"test_failure_increase", INCREASE, "0"},
    {"test_command", COMMAND, "pytest -q", SETTING("SELF_CODING_TEST_COMMAND", test_command)},
    {TERM_SCRUTINY, SCRUTINY, "standard", SETTING("REFLEX_SCRUTINY", scrutiny)},
    {"coverage_min", SHARE, "0.5", SETTING("REFLEX_COVERAGE_MIN", coverage_min)},
    {"slowdown_max", FACTOR, "3", SETTING("REFLEX_SLOWDOWN_MAX", slowdown_max)},
    {"mutation_min", SHARE, "0.5", SETTING("REFLEX_MUTATION_MIN", mutation_min)},
    {"evidence_budget_s", BUDGET, NULL, SETTING("REFLEX_EVIDENCE_BUDGET_S", evidence_budget_s)},
    {"roi_command", WORDS},
    {"requirements", WORDS},
    {"may_install", FLAG, "false"},
    {"may_land", FLAG, "false"},
    {"protected_paths", PATTERNS, ""},
    {"test_paths", PATTERNS},
    {"base", HASH},
    {"task", NAME},
    {"reruns", RERUNS, "3"},
    {"timeout_s", TIMEOUT},
    {"memory_mb", MEMORY},
    {"processes_max", PROCESSES},
    {"labels", LABELS, ""},
    {"enable_meta_planner", FLAG, "false"},
    {"meta_planner", NAME, "meta_planner"},
};

#define THRESHOLDS_EACH(each) \
    for (const threshold_t *each = table; each < table + ARRAY_LEN(table); each++)

const threshold_t *threshold_find(const char *key)
{
    THRESHOLDS_EACH (each)
        if (strcasecmp(key, each->key) == 0)
            return each;
    return NULL;
}

void threshold_suggest(suggestion_t *suggestion)
{
    THRESHOLDS_EACH (each)
        suggestion_offer(suggestion, bytes_of(each->key));
}

static json_t *read_real(const char *key, const char *text, const real_range_t *range,
                         fault_t *fault)
{
    double number;
    return settings_parse_real(key, text, range, &number, fault) < 0 ? NULL : json_real(number);
}

static json_t *read_whole(const char *key, const char *text, int64_t min, int64_t max,
                          fault_t *fault)
{
    int64_t number;
    return settings_parse_number(key, text, min, max, &number, fault) < 0 ? NULL
                                                                          : json_integer(number);
}

static json_t *read_hash(const char *key, const char *text, fault_t *fault)
{
    char hash[2 * PAYLOAD_HASH_BYTES + 1] = "";
    for (size_t i = 0; i + 1 < sizeof(hash) && isxdigit((unsigned char)text[i]); i++)
        hash[i] = (char)tolower(text[i]);
    if (strlen(hash) + 1 == sizeof(hash) && !text[strlen(hash)])
        return json_string(hash);
    fault_write(fault, -EINVAL,
                "%s must be a tree's hash of 64 digits, as a verdict has it, not '%s'; `reflex bot "
                "pin` sets it from a repository",
                key, text);
    return NULL;
}

/* Takes over `words`, and returns the patterns in them. A pattern that looks right but matches
 * nothing would protect nothing. So words are split at commas, and glob syntax that we do not
 * support is refused. */
static json_t *read_patterns(json_t *words, fault_t *fault)
{
    json_auto_t *given = words;
    json_auto_t *patterns = json_array();
    for (size_t i = 0; i < json_array_size(given); i++) {
        const char *word = json_string_value(json_array_get(given, i));
        if (strpbrk(word, "{\\") || word[0] == '!') {
            fault_write(fault, -EINVAL,
                        "'%s' has a !, { or \\; write out each path that is meant, with /", word);
            return NULL;
        }
        for (bytes_t rest = bytes_of(word), each; bytes_split(&rest, ',', &each);) {
            bytes_t pattern = text_trim(each);
            if (pattern.size > 0)
                json_array_append_new(patterns, json_stringn(pattern.data, pattern.size));
        }
    }
    return given ? json_incref(patterns) : NULL;
}

static json_t *read_labels(json_t *words, fault_t *fault)
{
    json_auto_t *given = words;
    CLEANUP(buffer_free) buffer_t needs = {0};
    if (!given || labels_add_list(&needs, given, fault) < 0)
        return NULL;
    json_t *labels = json_array();
    for (bytes_t rest = buffer_bytes(&needs), need; bytes_split(&rest, ' ', &need);)
        json_array_append_new(
            labels, json_stringn(need.data + strlen(NEED_LABEL), need.size - strlen(NEED_LABEL)));
    return labels;
}

/* Takes over `words` and returns them, or returns NULL if a word has a lookalike character. */
static json_t *without_lookalikes(json_t *words, fault_t *fault)
{
    json_auto_t *given = words;
    for (size_t i = 0; i < json_array_size(given); i++)
        if (lookalikes_check(json_string_value(json_array_get(given, i)), fault) < 0)
            return NULL;
    return json_incref(given);
}

static json_t *split_text(const char *text, fault_t *fault)
{
    if (text[0] != '[' || text[strlen(text) - 1] != ']')
        return words_split(text, fault);
    json_auto_t *list = json_loads(text, 0, NULL);
    bool all_text = list;
    for (size_t i = 0; i < json_array_size(list); i++)
        all_text &= json_is_string(json_array_get(list, i));
    if (!all_text && lookalikes_check(text, fault) == 0)
        fault_write(fault, -EINVAL, "write a list as [\"a\", \"b\"], or as words with no brackets");
    return all_text ? json_incref(list) : NULL;
}

static json_t *read_words(const threshold_t *self, const json_t *given, fault_t *fault)
{
    json_auto_t *words =
        json_is_array(given) ? json_deep_copy(given) : split_text(json_string_value(given), fault);
    if (self->type == PATTERNS)
        words = read_patterns(words, fault);
    words = without_lookalikes(words, fault);
    if (self->type == LABELS)
        words = read_labels(words, fault);
    if (!words)
        fault_prepend(fault, "%s", self->key);
    else if (self->type == COMMAND && json_string_length(json_array_get(words, 0)) == 0)
        fault_write(fault, -EINVAL, "%s is empty; give it a command, such as pytest -q", self->key);
    else if (json_dumpb(words, NULL, 0, JSON_COMPACT) > WORDS_BYTES_MAX)
        fault_write(fault, -EINVAL, "%s is longer than %" PRId64 " KiB", self->key,
                    WORDS_BYTES_MAX / KIB);
    else
        return json_incref(words);
    return NULL;
}

static json_t *read_text(const threshold_t *self, const settings_t *settings, const char *text,
                         fault_t *fault)
{
    static const real_range_t increase = {0, REAL_MAX, "a number from 0 up"};
    static const real_range_t share = {0, 1, "a number from 0 to 1"};
    static const real_range_t factor = {1, REAL_MAX, "a number from 1 up"};
    static const real_range_t budget = {0.001, 86400, "a number of seconds from 0.001 to 86400"};
    const char *key = self->key;
    bool flag;
    scrutiny_t scrutiny;
    switch (self->type) {
    case ANY_NUMBER:
        return read_real(key, text, &settings_any_real, fault);
    case INCREASE:
        return read_real(key, text, &increase, fault);
    case SHARE:
        return read_real(key, text, &share, fault);
    case FACTOR:
        return read_real(key, text, &factor, fault);
    case BUDGET:
        return read_real(key, text, &budget, fault);
    case SCRUTINY:
        return scrutiny_parse(text_trim(bytes_of(text)), &scrutiny, fault) < 0
                   ? NULL
                   : json_string(scrutiny_name(scrutiny));
    case TIMEOUT:
        return read_whole("timeout_s (which REFLEX_TIMEOUT_MAX_S bounds)", text, 1,
                          settings->timeout_max_s, fault);
    case MEMORY:
        return read_whole("memory_mb (which REFLEX_MEMORY_MAX_MB bounds)", text, MEMORY_MB_MIN,
                          settings->memory_max_mb, fault);
    case PROCESSES:
        return read_whole(key, text, SUITE_PROCESSES_MIN, PROCESSES_MAX, fault);
    case RERUNS:
        return read_whole(key, text, 0, RERUNS_MAX, fault);
    case FLAG:
        return settings_parse_flag(key, text, &flag, fault) < 0 ? NULL : json_boolean(flag);
    case HASH:
        return read_hash(key, text, fault);
    default:
        return json_string(text);
    }
}

int threshold_read(const threshold_t *self, const settings_t *settings, const json_t *given,
                   json_t *layer, fault_t *fault)
{
    bool takes_words = self->type >= WORDS;
    if (json_is_array(given) && !takes_words)
        return fault_set(fault, -EINVAL, "%s must be one value, not a list", self->key);
    if (!takes_words && given && lookalikes_check(json_string_value(given), fault) < 0)
        return fault_wrap(fault, "%s", self->key);
    json_t *value = takes_words ? read_words(self, given, fault)
                                : read_text(self, settings, json_string_value(given), fault);
    return value ? json_object_set_new(layer, self->key, value) : fault_code(fault);
}

int thresholds_assign(const settings_t *settings, const char *assignment, json_t *layer,
                      fault_t *fault)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return fault_set(fault, -EINVAL, "write '%s' as KEY=VALUE, or as KEY= to take it back",
                         assignment);
    CLEANUP(memory_free) char *key = bytes_string((bytes_t){assignment, equals - assignment});
    const threshold_t *threshold = threshold_find(key);
    if (!threshold) {
        suggestion_t suggestion = {.typed = bytes_of(key)};
        threshold_suggest(&suggestion);
        if (suggestion.best[0])
            return fault_set(fault, -EINVAL, "there is no threshold '%s'; did you mean %s?", key,
                             suggestion.best);
        return fault_set(fault, -EINVAL,
                         "there is no threshold '%s'; `reflex thresholds show` lists them", key);
    }
    if (!equals[1]) {
        json_object_del(layer, threshold->key);
        return 0;
    }
    json_auto_t *given = json_string(equals + 1);
    return threshold_read(threshold, settings, given, layer, fault);
}

/* Returns the layer that the fleet's settings give, or NULL if one of them is wrong. */
static json_t *read_settings(const settings_t *settings, fault_t *fault)
{
    json_auto_t *layer = json_object();
    THRESHOLDS_EACH (each) {
        const char *const *text = (const void *)((const char *)settings + each->setting_offset);
        if (!each->setting || !*text)
            continue;
        json_auto_t *given = text_is_clean(bytes_of(*text)) ? json_string(*text) : NULL;
        if (!given)
            fault_write(fault, -EINVAL, "%s is not UTF-8", each->setting);
        else if (threshold_read(each, settings, given, layer, fault) < 0)
            fault_prepend(fault, "%s", each->setting);
        else
            continue;
        return NULL;
    }
    return json_incref(layer);
}

int thresholds_check_settings(const settings_t *settings, fault_t *fault)
{
    json_auto_t *layer = read_settings(settings, fault);
    return layer ? 0 : fault_code(fault);
}

const char *thresholds_warning(const json_t *values)
{
    if (json_number_value(json_object_get(values, "error_increase")) == 0)
        return "with error_increase 0 every patch is a breach; 1 allows no new error";
    if (json_number_value(json_object_get(values, "roi_drop")) > 0)
        return "roi_drop is above 0, so even a small gain is a breach; a drop is written as -0.1";
    return NULL;
}

static json_t *built_in(const settings_t *settings)
{
    json_t *layer = json_object();
    THRESHOLDS_EACH (each) {
        fault_t unused = {0};
        json_auto_t *given = json_string(each->initial);
        json_object_set_new(layer, each->key, json_null());
        if (given)
            threshold_read(each, settings, given, layer, &unused);
    }
    json_object_update_new(layer, json_pack("{s:I, s:I, s:I}", "timeout_s",
                                            (json_int_t)settings->suite_timeout_s, "memory_mb",
                                            (json_int_t)settings->suite_memory_mb, "processes_max",
                                            (json_int_t)settings->suite_processes_max));
    return layer;
}

json_t *thresholds_resolve(const settings_t *settings, layers_t layers)
{
    /* The broker does not start with a bad setting, so this cannot fail. */
    fault_t unused = {0};
    json_auto_t *of_settings = read_settings(settings, &unused);
    json_auto_t *initial = built_in(settings);
    json_auto_t *planner =
        settings->meta_planner ? json_pack("{s:b}", "enable_meta_planner", true) : NULL;

    json_t *values = json_object(), *sources = json_object();
    THRESHOLDS_EACH (each) {
        const struct {
            const char *source;
            const json_t *layer;
        } weakest_first[] = {
            {SOURCE_BUILT_IN, initial},    {"file_default", layers.file_default},
            {each->setting, of_settings},  {"ENABLE_META_PLANNER", planner},
            {"file_bot", layers.file_bot}, {"set", layers.set},
        };
        for (size_t i = 0; i < ARRAY_LEN(weakest_first); i++) {
            json_t *value = json_object_get(weakest_first[i].layer, each->key);
            if (!value)
                continue;
            json_object_set(values, each->key, value);
            json_object_set_new(sources, each->key, json_string(weakest_first[i].source));
        }
    }
    json_object_set_new(values, "sources", sources);
    return values;
}

bool thresholds_is_built_in(const json_t *values, const char *key)
{
    return string_is(json_string_value(json_object_get(json_object_get(values, "sources"), key)),
                     SOURCE_BUILT_IN);
}

bool thresholds_act_alike(const json_t *one, const json_t *other)
{
    THRESHOLDS_EACH (each) {
        if (!json_equal(json_object_get(one, each->key), json_object_get(other, each->key)))
            return false;
        /* The built-in command gives way to the repository's own, and one that is set does not. */
        if (each->type == COMMAND &&
            thresholds_is_built_in(one, each->key) != thresholds_is_built_in(other, each->key))
            return false;
    }
    return true;
}
