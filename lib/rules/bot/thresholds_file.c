#include "rules/bot/thresholds_file.h"

#include "base/name.h"
#include "rules/bot/lookalikes.h"
#include "rules/yaml_text.h"

/* YAML aliases can make a short file stand for a huge one, so both the work and the result are
 * bounded. */
#define PAIRS_MAX 1000000
#define RESULT_BYTES_MAX (16 * MIB)
#define UNUSED_SHOWN_MAX 40

typedef struct {
    const settings_t *settings;
    yaml_document_t document;
    json_t *unused; /* maps each key that we do not use to its text in the warning */
    int64_t pairs_left, bytes_left;
    fault_t *fault;
    /* This is set once a bot or the default has a key with a value, or a section is an explicit
     * {}. */
    bool says_something;
} thresholds_reader_t;

typedef int visit_t(thresholds_reader_t *self, const yaml_node_t *key, const yaml_node_t *value,
                    json_t *out);

#define fail_at(self, node, ...) \
    (fault_write((self)->fault, -EINVAL, __VA_ARGS__), at_line(self, node))

static int at_line(const thresholds_reader_t *self, const yaml_node_t *node)
{
    return fault_wrap(self->fault, "line %zu", node->start_mark.line + 1);
}

static const yaml_node_t *node_at(thresholds_reader_t *self, int index)
{
    return yaml_document_get_node(&self->document, index);
}

static int visit_pairs(thresholds_reader_t *self, const yaml_node_t *map, visit_t *visit,
                       json_t *out, int depth);

/* Visits what a `<<` key merges in. In a list of several maps the earlier map wins, so it is
 * visited last. */
static int merge(thresholds_reader_t *self, const yaml_node_t *value, visit_t *visit, json_t *out,
                 int depth)
{
    if (depth > YAML_DEPTH_MAX)
        return fail_at(self, value, "this merges itself");
    if (value->type != YAML_SEQUENCE_NODE)
        return visit_pairs(self, value, visit, out, depth + 1);
    for (const yaml_node_item_t *item = value->data.sequence.items.top;
         item-- > value->data.sequence.items.start;)
        if (visit_pairs(self, node_at(self, *item), visit, out, depth + 1) < 0)
            return fault_code(self->fault);
    return 0;
}

/* Calls `visit` for each pair of a map. The pairs that `<<` merges in are visited first, so that
 * the map's own keys override them. */
static int visit_pairs(thresholds_reader_t *self, const yaml_node_t *map, visit_t *visit,
                       json_t *out, int depth)
{
    if (--self->pairs_left < 0)
        return fail_at(self, map, "the file's aliases make it too large");
    if (yaml_text_is_null(map))
        return 0;
    if (map->type != YAML_MAPPING_NODE)
        return fail_at(self, map, "expected KEY: VALUE lines here, with a space after each colon");
    json_auto_t *seen = json_object();
    for (int merging = true; merging >= 0; merging--) {
        for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
             pair < map->data.mapping.pairs.top; pair++) {
            const yaml_node_t *key = node_at(self, pair->key), *value = node_at(self, pair->value);
            const char *name = yaml_text_of(key);
            if (!name)
                return fail_at(self, key, "a key must be plain text");
            if (lookalikes_check(name, self->fault) < 0)
                return at_line(self, key);
            self->pairs_left--;
            if (string_is(name, "<<") != merging)
                continue;
            if (json_object_get(seen, name))
                return fail_at(self, key, "%s is given twice; the first is on line %lld", name,
                               json_integer_value(json_object_get(seen, name)));
            json_object_set_new(seen, name, json_integer((json_int_t)key->start_mark.line + 1));
            if ((merging ? merge(self, value, visit, out, depth) : visit(self, key, value, out)) <
                0)
                return fault_code(self->fault);
        }
    }
    return 0;
}

static void note_unused(thresholds_reader_t *self, const yaml_node_t *key, const char *advice)
{
    const char *name = yaml_text_of(key);
    if (json_object_get(self->unused, name))
        return;
    CLEANUP(memory_free) char *shown = bytes_string(text_head(bytes_of(name), NAME_BYTES_MAX));
    json_object_set_new(
        self->unused, name,
        advice ? json_sprintf("%s (line %zu: %s)", shown, key->start_mark.line + 1, advice)
               : json_string(shown));
}

static void note_unknown(thresholds_reader_t *self, const yaml_node_t *key,
                         const suggestion_t *suggestion)
{
    CLEANUP(memory_free) char *advice = string_format("did you mean %s?", suggestion->best);
    note_unused(self, key, suggestion->best[0] ? advice : NULL);
}

/* Returns a node as a JSON string or an array of strings, or NULL if it is neither. */
static json_t *given_value(thresholds_reader_t *self, const yaml_node_t *node)
{
    if (node->type != YAML_SEQUENCE_NODE) {
        self->bytes_left -= (int64_t)bytes_of(yaml_text_of(node)).size;
        return json_string(yaml_text_of(node));
    }
    json_auto_t *items = json_array();
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++) {
        const char *text = yaml_text_of(node_at(self, *item));
        self->bytes_left -= (int64_t)bytes_of(text).size + KIB / 16;
        if (self->bytes_left < 0 || json_array_append_new(items, json_string(text)) < 0)
            return NULL;
    }
    return json_incref(items);
}

static int read_threshold(thresholds_reader_t *self, const yaml_node_t *key,
                          const yaml_node_t *value, json_t *layer)
{
    const threshold_t *threshold = threshold_find(yaml_text_of(key));
    self->says_something |= !yaml_text_is_null(value);
    if (!threshold) {
        suggestion_t suggestion = {.typed = bytes_of(yaml_text_of(key))};
        threshold_suggest(&suggestion);
        note_unknown(self, key, &suggestion);
        return 0;
    }
    if (yaml_text_is_null(value))
        return 0;
    json_auto_t *given = given_value(self, value);
    if (self->bytes_left < 0)
        return fail_at(self, key, "the file's aliases make it too large");
    if (!given)
        return fail_at(
            self, key,
            "%s must be a plain value or a list of them; put quotes round one that has a colon",
            yaml_text_of(key));
    return threshold_read(threshold, self->settings, given, layer, self->fault) < 0
               ? at_line(self, value)
               : 0;
}

static int read_bot(thresholds_reader_t *self, const yaml_node_t *key, const yaml_node_t *value,
                    json_t *bots)
{
    const char *name = yaml_text_of(key);
    if (name_check(bytes_of(name), "bot", self->fault) < 0)
        return at_line(self, key);
    if (threshold_find(name) && value->type != YAML_MAPPING_NODE && !yaml_text_is_null(value))
        return fail_at(self, key, "%s stands where a bot's name should; indent it under its bot",
                       name);
    json_t *layer = json_object();
    json_object_set_new(bots, name, layer);
    return visit_pairs(self, value, read_threshold, layer, 0);
}

static int read_section(thresholds_reader_t *self, const yaml_node_t *key, const yaml_node_t *value,
                        json_t *file)
{
    const char *name = yaml_text_of(key);
    bool is_default = strcasecmp(name, "default") == 0, is_bots = strcasecmp(name, "bots") == 0;
    self->says_something |= (is_default || is_bots) && value->type == YAML_MAPPING_NODE &&
                            value->data.mapping.pairs.top == value->data.mapping.pairs.start;
    if (is_default)
        return visit_pairs(self, value, read_threshold, json_object_get(file, "default"), 0);
    if (is_bots)
        return visit_pairs(self, value, read_bot, json_object_get(file, "bots"), 0);
    if (threshold_find(name)) {
        note_unused(self, key, "it belongs under default, or under a bot");
        return 0;
    }
    suggestion_t suggestion = {.typed = bytes_of(name)};
    suggestion_offer(&suggestion, bytes_of("default"));
    suggestion_offer(&suggestion, bytes_of("bots"));
    note_unknown(self, key, &suggestion);
    return 0;
}

/* Writes the warning. The keys that have advice come first, because a long list is cut short. */
static void list_unused(json_t *unused, buffer_t *warning)
{
    size_t count = 0;
    const char *name;
    json_t *shown;
    for (int advised = true; advised >= 0; advised--)
        json_object_foreach (unused, name, shown)
            if (!string_is(name, json_string_value(shown)) == advised && count++ < UNUSED_SHOWN_MAX)
                buffer_format(warning, "%s%s", count == 1 ? "not used: " : ", ",
                              json_string_value(shown));
    if (count > UNUSED_SHOWN_MAX)
        buffer_format(warning, " and %zu more", count - UNUSED_SHOWN_MAX);
}

/* A file that sets nothing is refused, because it has far more often been emptied, cut short or
 * mistyped than written that way on purpose. */
static int refuse_empty(const yaml_node_t *root, bytes_t warning, fault_t *fault)
{
    return fault_set(
        fault, -EINVAL,
        "line %zu: the file sets no threshold, so it would reset every bot; to do that "
        "on purpose, load one that says `bots: {}`%s%.*s",
        root ? root->start_mark.line + 1 : 1, warning.size > 0 ? "; " : "", BYTES_FORMAT(warning));
}

json_t *thresholds_file_read(const settings_t *settings, bytes_t text, buffer_t *warning,
                             fault_t *fault)
{
    json_auto_t *unused = json_object();
    thresholds_reader_t reader = {settings, .unused = unused, PAIRS_MAX, RESULT_BYTES_MAX, fault};
    if (yaml_text_load(text, &reader.document, fault) < 0)
        return NULL;
    json_auto_t *file = json_pack("{s:{}, s:{}}", "default", "bots");
    const yaml_node_t *root = yaml_document_get_root_node(&reader.document);
    int r = root ? visit_pairs(&reader, root, read_section, file, 0) : 0;
    list_unused(unused, warning);
    if (r == 0 && !reader.says_something)
        r = refuse_empty(root, buffer_bytes(warning), fault);
    yaml_document_delete(&reader.document);
    return r < 0 ? NULL : json_incref(file);
}
