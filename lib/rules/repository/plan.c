#include "rules/repository/plan.h"

static json_t *unless_null(json_t *value)
{
    return json_is_null(value) ? NULL : value;
}

static variant_t decode_variant(decoding_t *decoding, json_t *json)
{
    variant_t variant = {0};
    json_t *recipe = NULL, *build = NULL, *test = NULL;
    decode_unpack(decoding, json, "{s:s, s:o, s:o, s:o}", "name", &variant.name, "recipe", &recipe,
                  "build", &build, "test", &test);
    variant.recipe = unless_null(recipe);
    if (variant.recipe)
        decode_unpack(decoding, json, "{s:s}", "digest", &variant.digest);
    variant.setup = json_string_value(json_object_get(recipe, "setup"));
    variant.build = decode_text_or_null(decoding, build);
    variant.test = unless_null(test);
    if (variant.test)
        decode_strings(decoding, test);
    variant.test_script = json_string_value(json_object_get(json, "test_script"));
    return variant;
}

static variants_t decode_variants(decoding_t *decoding, json_t *array)
{
    variants_t variants;
    decode_unpack(decoding, array, "[o]", &(json_t *){NULL}); /* There must be a first one. */
    variants.items = decode_items(decoding, array, sizeof(variant_t), &variants.count);
    for (size_t i = 0; i < variants.count; i++)
        variants.items[i] = decode_variant(decoding, json_array_get(array, i));
    return variants;
}

const repository_plan_t *plan_decode(decoding_t *decoding, json_t *json)
{
    repository_plan_t *plan = arena_alloc(decoding->arena, 1, sizeof(*plan));
    json_t *why_no_shards = NULL;
    decode_unpack(decoding, json, "{s:s, s:o}", "text", &plan->text, "why_no_shards",
                  &why_no_shards);
    plan->why_no_shards = decode_text_or_null(decoding, why_no_shards);
    plan->variants = decode_variants(decoding, json_object_get(json, "variants"));
    plan->setup_inputs = decode_strings(decoding, json_object_get(json, "setup_inputs"));
    plan->artifacts = decode_strings(decoding, json_object_get(json, "artifacts"));
    plan->caches = decode_strings(decoding, json_object_get(json, "caches"));
    plan->secrets = decode_strings(decoding, json_object_get(json, "secrets"));
    plan->hosts = decode_strings(decoding, json_object_get(json, "hosts"));
    return plan;
}

const setup_change_t *setup_change_decode(decoding_t *decoding, json_t *json)
{
    if (json_is_null(json))
        return NULL;
    setup_change_t *change = arena_alloc(decoding->arena, 1, sizeof(*change));
    json_t *why_unusable = NULL;
    decode_unpack(decoding, json, "{s:s, s:o}", "wants", &change->wants, "why_unusable",
                  &why_unusable);
    change->why_unusable = decode_text_or_null(decoding, why_unusable);
    change->paths = decode_strings(decoding, json_object_get(json, "paths"));
    change->variants = decode_variants(decoding, json_object_get(json, "variants"));
    return change;
}

const void *setup_report_decode(decoding_t *decoding, json_t *json)
{
    setup_report_t *report = arena_alloc(decoding->arena, 1, sizeof(*report));
    int passed = false, is_cached = false;
    decode_unpack(decoding, json, "{s:b, s:b, s:F}", "passed", &passed, "cached", &is_cached,
                  "seconds", &report->seconds);
    report->is_cached = is_cached;
    report->has_met_outage = json_is_true(json_object_get(json, "outage"));
    if (passed)
        report->runtime = decode_strings(decoding, json_object_get(json, "runtime"));
    else
        decode_unpack(decoding, json, "{s:s}", "reason", &report->why_failed);
    return report;
}

json_t *strings_to_json(strings_t strings)
{
    json_t *array = json_array();
    ITEMS_EACH (string, strings)
        json_array_append_new(array, json_string(*string));
    return array;
}

bytes_t plan_setup_field(arena_t *arena, const variant_t *variant, const setup_terms_t *terms)
{
    if (!variant->recipe)
        return BYTES_NONE;
    /* Two variants may have one recipe and still build differently, so each has its own caches. */
    json_t *cache_scope = json_sprintf("%s %s", terms->cache_scope, variant->name);
    json_auto_t *field = json_pack(
        "{s:s, s:s, s:O, s:b, s:b, s:o?, s:o, s:o, s:b, s:s*}", "scope", terms->scope, "digest",
        variant->digest, "recipe", variant->recipe, "has_network", terms->has_network, "uses_patch",
        terms->uses_patch, "pins", terms->first ? strings_to_json(terms->first->runtime) : NULL,
        "caches", strings_to_json(terms->caches), "cache_scope", cache_scope, "writes_caches",
        terms->writes_caches, "trusted_scope", terms->trusted_scope);
    return arena_json_text(arena, field);
}

int64_t plan_setup_memory_mb(int64_t of_tests_mb, int64_t usual_mb)
{
    return of_tests_mb > usual_mb ? of_tests_mb : 0;
}
