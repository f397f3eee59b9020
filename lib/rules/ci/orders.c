#include "rules/ci/orders.h"

#include <sodium.h>
#include <strings.h>

#include "base/text.h"

/* A scheduler holds the reports of all a run's shards at once. */
#define JOBS_MAX 256

bool priority_parse(bytes_t name, priority_t *ret_priority)
{
    static const char *const names[] = {"low", "normal", "high"};
    name = name.data ? name : bytes_of("normal");
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (name.size == strlen(names[i]) && strncasecmp(name.data, names[i], name.size) == 0) {
            *ret_priority = PRIORITY_LOW + (int)i;
            return true;
        }
    }
    return false;
}

static const char *digest_of(arena_t *arena, bytes_t text)
{
    unsigned char hash[crypto_hash_sha256_BYTES];
    size_t size = 2 * sizeof(hash) + 1;
    crypto_hash_sha256(hash, (const unsigned char *)text.data, text.size);
    return sodium_bin2hex(arena_alloc(arena, size, 1), size, hash, sizeof(hash));
}

const repository_plan_t *orders_plain_plan(arena_t *arena, json_t *command, bytes_t packages)
{
    CLEANUP(buffer_free) buffer_t setup = {0};
    for (bytes_t line; bytes_split(&packages, '\n', &line);) {
        if (text_trim(line).size > 0) {
            buffer_format(&setup, "%s ", setup.size > 0 ? "" : "pip install --");
            text_add_shell_word(&setup, text_trim(line));
        }
    }
    variant_t *variant = arena_alloc(arena, 1, sizeof(*variant));
    *variant = (variant_t){.name = "", .test = command};
    if (setup.size > 0) {
        variant->recipe = arena_keep_json(arena, json_pack("{s:[], s:s, s:[s]}", "tools", "setup",
                                                           setup.data, "ecosystems", "python"));
        variant->digest = digest_of(arena, buffer_bytes(&setup));
    }
    repository_plan_t *plan = arena_alloc(arena, 1, sizeof(*plan));
    plan->variants = (variants_t){variant, 1};
    return plan;
}

const char *orders_why_refused(arena_t *arena, const ci_request_t *request,
                               const repository_plan_t *plan)
{
    ITEMS_EACH (variant, plan->variants)
        if (!variant->test)
            return "no test command was found in the repository; give one, as in `reflex ci -- "
                   "make check`, or put `test:` in a reflex.yaml";
    if (request->shards > 1 && plan->why_no_shards)
        return plan->why_no_shards;
    if (request->shards * (int64_t)plan->variants.count > JOBS_MAX)
        return arena_format(arena,
                            "%zu variants in %" PRId64 " shards each are more than the %d jobs "
                            "that a run may have; ask for fewer shards",
                            plan->variants.count, request->shards, JOBS_MAX);
    return NULL;
}

/* A set-up runs its tree's code, which must not reach the secrets of another project. So a named
 * project has layers of its own. */
static const char *trusted_scope_of(arena_t *arena, const ci_request_t *request)
{
    return arena_format(arena, "ci:%" PRId64 ":%s", request->token_id,
                        request->names_project ? digest_of(arena, request->project) : "");
}

/* An untrusted tree reads the layers and caches of its project's trusted runs. A layer that it
 * builds itself is shared with no other run. */
static setup_terms_t terms_of(arena_t *arena, const ci_request_t *request,
                              const repository_plan_t *plan)
{
    const char *trusted = trusted_scope_of(arena, request);
    return (setup_terms_t){
        .scope =
            request->is_untrusted ? arena_format(arena, "flow:%" PRId64, request->id) : trusted,
        .trusted_scope = request->is_untrusted ? trusted : NULL,
        .has_network = request->may_install,
        .caches = plan->caches,
        .cache_scope = arena_format(arena, "ci:%" PRId64 ":%s", request->token_id,
                                    digest_of(arena, request->project)),
    };
}

/* Returns the place of the first variant that has the same recipe as this one. */
static int64_t setup_round(const repository_plan_t *plan, const variant_t *variant)
{
    const variant_t *first = plan->variants.items;
    while (first < variant && !string_is(first->digest, variant->digest))
        first++;
    return first - plan->variants.items;
}

orders_t orders_of_setups(arena_t *arena, const ci_request_t *request,
                          const repository_plan_t *plan)
{
    int64_t memory_mb = plan_setup_memory_mb(request->limits.memory_mb, request->usual_memory_mb);
    job_spec_t job = {KIND_SETUP,
                      {.tarball = request->tarball},
                      .limits = {.memory_mb = memory_mb},
                      .inputs = bytes_of("{}")};
    orders_t orders = {arena_alloc(arena, plan->variants.count, sizeof(order_t))};
    ITEMS_EACH (variant, plan->variants) {
        int64_t round = variant - plan->variants.items;
        if (!variant->recipe || setup_round(plan, variant) != round)
            continue;
        setup_terms_t terms = terms_of(arena, request, plan);
        job.wants.setup = plan_setup_field(arena, variant, &terms);
        const char *name = variant->name;
        orders.items[orders.count++] =
            (order_t){PURPOSE_SETUP, job, round,
                      bytes_of(arena_format(arena, "set-up%s%s", name[0] ? " " : "", name))};
    }
    return orders;
}

static const setup_report_t *find_setup(const tasks_t *tasks, int64_t round)
{
    ITEMS_EACH (task, *tasks)
        if (bytes_is(task->purpose, PURPOSE_SETUP) && task->round == round)
            return task->report;
    return NULL;
}

static bytes_t shard_inputs(arena_t *arena, const ci_request_t *request,
                            const repository_plan_t *plan, const variant_t *variant, int64_t shard)
{
    json_t *artifacts = NULL;
    if (plan->artifacts.count > 0)
        artifacts = json_pack("{s:o, s:I}", "globs", strings_to_json(plan->artifacts), "limit_mb",
                              (json_int_t)request->artifacts_mb);
    json_auto_t *inputs = json_pack(
        "{s:O, s:I, s:I, s:s*, s:o*}", "command", variant->test, "shard", (json_int_t)shard,
        "shards", (json_int_t)request->shards, "build", variant->build, "artifacts", artifacts);
    return arena_json_text(arena, inputs);
}

/* Returns "python=3.13 2/4", or the part of that which applies. */
static bytes_t shard_label(arena_t *arena, const char *variant, int64_t shard, int64_t shards)
{
    if (shards == 1)
        return bytes_of(variant[0] ? variant : NULL);
    return bytes_of(arena_format(arena, "%s%s%" PRId64 "/%" PRId64, variant, variant[0] ? " " : "",
                                 shard + 1, shards));
}

orders_t orders_of_shards(arena_t *arena, const ci_request_t *request,
                          const repository_plan_t *plan, const tasks_t *tasks)
{
    orders_t orders = {arena_alloc(arena, plan->variants.count * request->shards, sizeof(order_t))};
    ITEMS_EACH (variant, plan->variants) {
        setup_terms_t terms = terms_of(arena, request, plan);
        terms.first = find_setup(tasks, setup_round(plan, variant));
        for (int64_t shard = 0; shard < request->shards; shard++, orders.count++) {
            /* Every shard builds the same, so one is enough to save the caches. */
            terms.writes_caches = !request->is_untrusted && shard == 0;
            job_spec_t job = {
                KIND_COMMAND,
                {.tarball = request->tarball, .files = request->earlier_reports},
                {.variables = request->variables,
                 .setup = plan_setup_field(arena, variant, &terms),
                 .hosts = request->hosts},
                request->limits,
                shard_inputs(arena, request, plan, variant, shard),
            };
            orders.items[orders.count] =
                (order_t){PURPOSE_SHARD, job, (int64_t)orders.count,
                          shard_label(arena, variant->name, shard, request->shards)};
        }
    }
    return orders;
}
