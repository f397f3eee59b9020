#include "rules/landing/facts.h"

#include "base/tree.h"

void landing_adapt_terms(json_t *terms)
{
    json_object_update_new(terms, json_pack("{s:b, s:i}", TERM_SNAPSHOTS, false, "reruns", 0));
}

const char *landing_judged_tree(const json_t *summary, const char *side)
{
    return json_string_value(json_object_get(json_object_get(summary, side), "tree"));
}

/* Bytecode fits only the tree that it was compiled from. */
static bytes_t candidate_bytecode(const facts_t *facts, arena_t *arena)
{
    buffer_t manifest = {0};
    tree_copy_file(&manifest, GIVEN_FOLDER "bytecode",
                   jobs_find(&facts->tasks, PURPOSE_PATCHED)->files, "bytecode");
    return arena_keep_buffer(arena, &manifest);
}

/* A job on the candidate is the parent's job with another tarball. So its first run has the cache
 * key of the next landing's run of its parent. A candidate with a set-up of its own cannot share
 * that run, and is tested as the gate tests it. No rerun is cached, since each is a new sample. */
order_t *landing_order_run(const facts_t *facts, ruling_t *ruling, purpose_t of_base,
                           purpose_t purpose, int64_t round, json_t *more)
{
    bool has_own_tarball = purpose != of_base && !jobs_have_own_setup(&facts->tasks);
    order_t *order =
        patch_order_run(facts, ruling, has_own_tarball ? of_base : purpose, round, more);
    if (has_own_tarball) {
        order->purpose = purposes[purpose].name;
        order->job.mounts.tarball = facts->landing->candidate_tarball;
    }
    if (of_base != PURPOSE_BASE) {
        order->job.cache = CACHE_NEVER;
        if (has_own_tarball)
            order->job.mounts.files = candidate_bytecode(facts, &ruling->arena);
    } else if (round > 0 && order->job.cache == CACHE_USE) {
        order->job.cache = CACHE_RENEW;
        order->job.cache_variant = 0;
    }
    return order;
}
