#include "pack/ancestry.h"

/* A history of up to this many commits goes whole. */
#define USUAL_COMMITS 1000
#define COMMITS_MAX 20000
/* Ids are compared by this much, which is all of the shorter kind. */
#define ID_CHARACTERS 40
#define PEELED "^{}"

void ancestry_free(ancestry_t *self)
{
    buffer_free(&self->commits);
    buffer_free(&self->shallow);
    buffer_free(&self->tags);
}

static void add_line(buffer_t *lines, bytes_t line)
{
    buffer_add(lines, line);
    buffer_append(lines, "\n", 1);
}

static int by_id(const void *a, const void *b)
{
    return memcmp(a, b, ID_CHARACTERS);
}

/* Whether `line` begins with the id of a commit that was chosen. */
static bool has_commit(const ancestry_t *self, bytes_t line)
{
    size_t width = strcspn(self->commits.data, "\n") + 1;
    return line.size >= ID_CHARACTERS &&
           bsearch(line.data, self->commits.data, self->commits.size / width, width, by_id);
}

/* git lists the parents of the last commits too, each after a dash. The history is cut there. */
static int list_commits(ancestry_t *self, git_t git, const char *commit, int64_t count,
                        fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t listed = {0};
    if (git_run(git, GIT_ARGUMENTS("rev-list", "--boundary", "-n", digits_of(count).text, commit),
                &listed, fault) < 0)
        return fault_code(fault);
    ancestry_free(self);
    for (bytes_t rest = buffer_bytes(&listed), line; bytes_split(&rest, '\n', &line);) {
        if (line.data[0] == '-')
            add_line(&self->shallow, line = bytes_slice(line, 1, SIZE_MAX));
        add_line(&self->commits, line);
    }
    if (!self->commits.data)
        return fault_set(fault, -EIO, "git lists no commit");
    size_t width = strlen(commit) + 1;
    qsort(self->commits.data, self->commits.size / width, width, by_id);
    return 0;
}

/* Keeps the tags of the chosen commits, or all. The line of an annotated tag is followed by one
 * with the commit that it names. */
static void list_tags(ancestry_t *self, bytes_t tags, bool keeps_all)
{
    for (bytes_t line; bytes_split(&tags, '\n', &line);) {
        bytes_t after = tags, target = line, next;
        if (bytes_split(&after, '\n', &next) &&
            memmem(next.data, next.size, PEELED, strlen(PEELED)))
            target = next, tags = after;
        if (keeps_all || has_commit(self, target))
            add_line(&self->tags, line);
    }
}

/* Returns how many of the latest commits `git describe` needs, with `option`, to count those since
 * its tag. They reach back to where the oldest branch that was merged since then had forked. */
static int64_t count_needed(git_t git, const char *commit, const char *option)
{
    fault_t no_tag;
    CLEANUP(memory_free) char *tag = NULL;
    if (git_ask_id(git, GIT_ARGUMENTS("describe", option, "--abbrev=0", commit), &tag, &no_tag) < 0)
        return 0;
    CLEANUP(memory_free) char *since = string_format("refs/tags/%s..%s", tag, commit);
    CLEANUP(buffer_free) buffer_t listed = {0};
    git_run(git, GIT_ARGUMENTS("rev-list", "--boundary", "--timestamp", since), &listed, &no_tag);
    int64_t oldest = INT64_MAX;
    for (bytes_t rest = buffer_bytes(&listed), line; bytes_split(&rest, '\n', &line);)
        oldest = MIN(oldest, strtoll(line.data, NULL, 10));
    CLEANUP(memory_free) char *age = string_format("--max-age=%" PRId64, oldest);
    CLEANUP(memory_free) char *count = NULL;
    if (listed.size == 0 ||
        git_ask_id(git, GIT_ARGUMENTS("rev-list", "--count", age, commit), &count, &no_tag) < 0)
        return 0;
    return MIN(strtoll(count, NULL, 10), COMMITS_MAX);
}

int ancestry_find(ancestry_t *self, const scratch_t *scratch, const char *commit, bytes_t tags,
                  bytes_t shallow, fault_t *fault)
{
    if (list_commits(self, scratch->git, commit, USUAL_COMMITS, fault) < 0)
        return fault_code(fault);
    if (self->shallow.size > 0 && tags.size > 0) {
        list_tags(self, tags, true);
        if (scratch_write(scratch, "packed-refs", buffer_bytes(&self->tags), fault) < 0)
            return fault_code(fault);
        buffer_free(&self->tags);
        int64_t for_any = count_needed(scratch->git, commit, "--tags");
        int64_t for_annotated = count_needed(scratch->git, commit, "--no-tags");
        int64_t count = MAX(for_any, for_annotated);
        if (count > USUAL_COMMITS && list_commits(self, scratch->git, commit, count, fault) < 0)
            return fault_code(fault);
    }
    list_tags(self, tags, false);
    for (bytes_t line; bytes_split(&shallow, '\n', &line);)
        if (has_commit(self, line))
            add_line(&self->shallow, line);
    return 0;
}
