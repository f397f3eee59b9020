#include "rules/service/plan.h"

#include "base/name.h"
#include "rules/yaml_text.h"

#define CHILDREN_MAX 64

static const char *const strategies[] = {"one_for_one", "rest_for_one"};

bool plan_is_its_file(const char *path)
{
    return strcasecmp(path, "service.yaml") == 0 || strcasecmp(path, "service.yml") == 0;
}

static json_t *read_word(yaml_document_t *document, const yaml_node_t *node)
{
    (void)document;
    const char *text = yaml_text_of(node);
    return text && text[0] && strlen(text) <= NAME_BYTES_MAX ? json_string(text) : NULL;
}

static json_t *read_strategy(yaml_document_t *document, const yaml_node_t *node)
{
    (void)document;
    for (size_t i = 0; yaml_text_of(node) && i < ARRAY_LEN(strategies); i++)
        if (strcasecmp(yaml_text_of(node), strategies[i]) == 0)
            return json_string(strategies[i]);
    return NULL;
}

static json_t *read_children(yaml_document_t *document, const yaml_node_t *node)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return NULL;
    json_auto_t *names = json_array();
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++)
        if (json_array_size(names) == CHILDREN_MAX ||
            json_array_append_new(names,
                                  read_word(document, yaml_document_get_node(document, *item))) < 0)
            return NULL;
    return json_incref(names);
}

static const struct {
    const char *name, *form;
    json_t *(*read)(yaml_document_t *document, const yaml_node_t *node);
} keys[] = {
    {"name", "a few words", read_word},
    {"version", "a word such as 1.2.0", read_word},
    {"strategy", "one_for_one or rest_for_one", read_strategy},
    {"children", "a list of up to 64 modules, such as [store, api]", read_children},
};

static int read_pair(yaml_document_t *document, const yaml_node_t *key, const yaml_node_t *value,
                     json_t *plan, fault_t *fault)
{
    const char *name = yaml_text_of(key) ? yaml_text_of(key) : "";
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        if (strcasecmp(name, keys[i].name) != 0)
            continue;
        if (json_object_get(plan, keys[i].name))
            return fault_set(fault, -EINVAL, "%s is given twice", name);
        if (yaml_text_is_null(value) ||
            json_object_set_new(plan, keys[i].name, keys[i].read(document, value)) == 0)
            return 0;
        return fault_set(fault, -EINVAL, "%s must be %s", name, keys[i].form);
    }
    if (strcasecmp(name, "description") == 0)
        return 0;
    return fault_set(fault, -EINVAL,
                     "there is no key '%.*s'; use name, version, children and strategy",
                     BYTES_FORMAT(text_head(bytes_of(name), NAME_BYTES_MAX)));
}

static int read_plan(yaml_document_t *document, json_t *plan, fault_t *fault)
{
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (!root || yaml_text_is_null(root))
        return 0;
    if (root->type != YAML_MAPPING_NODE)
        return fault_set(fault, -EINVAL,
                         "expected KEY: VALUE lines, with a space after each colon");
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        if (read_pair(document, key, yaml_document_get_node(document, pair->value), plan, fault) <
            0)
            return fault_wrap(fault, "line %zu", key->start_mark.line + 1);
    }
    return 0;
}

json_t *plan_read(bytes_t text, fault_t *fault)
{
    yaml_document_t document;
    if (yaml_text_load(text, &document, fault) < 0)
        return NULL;
    json_auto_t *plan = json_object();
    int r = read_plan(&document, plan, fault);
    yaml_document_delete(&document);
    if (!json_object_get(plan, "strategy"))
        json_object_set_new(plan, "strategy", json_string(strategies[0]));
    return r < 0 ? NULL : json_incref(plan);
}
