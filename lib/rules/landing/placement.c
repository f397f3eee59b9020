#include "rules/landing/placement.h"

#define CONTEXT_LINES 3
/* This many take a few seconds. A file needs about two for each of its lines and each hunk. */
#define COMPARISONS_MAX 500000000

/* An absent line stands before the first and after the last, so that the edges match as lines do.
 */
typedef struct {
    bytes_t *items;
    size_t count;
} lines_t;

static void lines_add(lines_t *self, bytes_t line)
{
    self->items = memory_grow(self->items, self->count, sizeof(line));
    self->items[self->count++] = line;
}

static lines_t lines_of(bytes_t text)
{
    lines_t self = {0};
    lines_add(&self, BYTES_NONE);
    for (bytes_t line; bytes_split(&text, '\n', &line);)
        lines_add(&self, line);
    lines_add(&self, BYTES_NONE);
    return self;
}

static void lines_free(lines_t *self)
{
    free(self->items);
}

typedef struct {
    const lines_t *changed, *merged;
    int64_t comparisons;
} search_t;

/* Counts the equal lines from `ours` in the changed file and `theirs` in the merged one, going in
 * the direction `step`. An index that passes below zero wraps round, which also ends the loop. */
static size_t match(search_t *self, size_t ours, size_t theirs, int step)
{
    size_t length = 0;
    for (; ours < self->changed->count && theirs < self->merged->count; length++) {
        bytes_t a = self->changed->items[ours], b = self->merged->items[theirs];
        if (++self->comparisons > COMPARISONS_MAX || !a.data != !b.data || !bytes_equal(a, b))
            break;
        ours += (size_t)step;
        theirs += (size_t)step;
    }
    return length;
}

/* What the merged file has of the lines on one side of a hunk. */
typedef struct {
    size_t longest; /* The length of the best match. */
    size_t copies;  /* How many places match as far as a diff's context reaches. */
} side_t;

static side_t survey(search_t *self, size_t nearest, int step)
{
    size_t lines = step < 0 ? nearest : self->changed->count - 1 - nearest;
    side_t side = {0};
    for (size_t at = 0; at < self->merged->count; at++) {
        size_t length = match(self, nearest, at, step);
        side.longest = MAX(side.longest, length);
        side.copies += length >= MIN(lines, CONTEXT_LINES);
    }
    return side;
}

/* The hunk is the `size` lines of the changed file that follow the line `previous`. */
static bool has_one_place(search_t *self, size_t previous, size_t size)
{
    size_t next = previous + size + 1, places = 0;
    side_t before = survey(self, previous, -1), after = survey(self, next, 1);
    if (before.copies < 2 || after.copies < 2)
        return true;
    for (size_t at = 0; at < self->merged->count; at++)
        places += match(self, previous, at, -1) == before.longest &&
                  match(self, previous + 1, at + 1, 1) == size + after.longest;
    return places == 1;
}

/* A hunk's heading is "@@ -OLD +FIRST[,SIZE] @@". FIRST is the line before it if SIZE is 0. */
static bool read_heading(bytes_t heading, size_t *ret_previous, size_t *ret_size)
{
    CLEANUP(memory_free) char *text = bytes_string(heading);
    char *rest = strchr(text, '+');
    if (!rest)
        return false;
    size_t first = strtoul(rest + 1, &rest, 10);
    *ret_size = *rest == ',' ? strtoul(rest + 1, NULL, 10) : 1;
    *ret_previous = first - (*ret_size > 0);
    return true;
}

bool placement_is_certain(bytes_t diff, bytes_t changed, bytes_t merged)
{
    CLEANUP(lines_free) lines_t ours = lines_of(changed), theirs = lines_of(merged);
    search_t search = {&ours, &theirs};
    for (bytes_t line; bytes_split(&diff, '\n', &line);) {
        size_t previous, size;
        if (!bytes_is(bytes_slice(line, 0, strlen("@@ ")), "@@ "))
            continue;
        if (!read_heading(line, &previous, &size) || previous >= ours.count - 1 ||
            size >= ours.count - 1 - previous || !has_one_place(&search, previous, size) ||
            search.comparisons > COMPARISONS_MAX)
            return false;
    }
    return true;
}
