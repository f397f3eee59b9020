#include "rules/promotion/widening.h"

#define SECRET "secret:"
#define HOST "host:"

/* A word that ends in a colon is followed by a name. */
static const struct {
    const char *word, *said;
    bool leads_out; /* A secret that is sent this way is not masked. */
} sorts[] = {
    {SECRET, "the secret "},
    {HOST, "the host ", true},
    {NEED_NETWORK, "the whole network", true},
    {NEED_MEMORY, "the main memory", true},
    {NEED_MODEL, "the model"},
    {NEED_BINARY, "the program "},
    {"package:", "the package "},
};

static bool is_of_sort(bytes_t grant, const char *word)
{
    return bytes_is(bytes_slice(grant, 0, strlen(word)), word);
}

static void add_grant(buffer_t *list, bytes_t grant, bool only_ways_out)
{
    for (size_t i = 0; i < ARRAY_LEN(sorts); i++) {
        if (is_of_sort(grant, sorts[i].word) && (sorts[i].leads_out || !only_ways_out)) {
            buffer_join(list, ", ", bytes_of(sorts[i].said));
            buffer_add(list, bytes_slice(grant, strlen(sorts[i].word), SIZE_MAX));
        }
    }
}

static bool has_secrets(bytes_t grants)
{
    for (bytes_t grant; bytes_split(&grants, ' ', &grant);)
        if (is_of_sort(grant, SECRET))
            return true;
    return false;
}

void widening_explain(granted_t candidate, granted_t serving, buffer_t *out)
{
    bool guards_secrets = has_secrets(candidate.grants);
    CLEANUP(buffer_free) buffer_t added = {0};
    for (bytes_t rest = candidate.grants, grant; bytes_split(&rest, ' ', &grant);)
        if ((guards_secrets || is_of_sort(grant, HOST)) && !bytes_has_word(serving.grants, grant))
            add_grant(&added, grant, false);
    if (added.size > 0)
        buffer_format(out, "it %sasks for %s", serving.grants.data ? "newly " : "", added.data);
    else if (guards_secrets && candidate.class == CLASS_TRUSTED && serving.class != CLASS_TRUSTED)
        buffer_format(out, "it has secrets, and any token could now run it");
}

void widening_describe_exposure(bytes_t grants, buffer_t *out)
{
    CLEANUP(buffer_free) buffer_t secrets = {0};
    CLEANUP(buffer_free) buffer_t ways_out = {0};
    for (bytes_t grant; bytes_split(&grants, ' ', &grant);) {
        if (is_of_sort(grant, SECRET))
            buffer_join(&secrets, ", ", bytes_slice(grant, strlen(SECRET), SIZE_MAX));
        add_grant(&ways_out, grant, true);
    }
    if (secrets.size > 0)
        buffer_format(out, "its code will read %s, which it could pass to its callers%s%s",
                      secrets.data, ways_out.size > 0 ? ", " : "",
                      ways_out.size > 0 ? ways_out.data : "");
}
