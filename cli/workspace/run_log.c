#include "cli/workspace/run_log.h"

#include "base/text.h"
#include "proto/json/write.h"

#define ENTRY_START "{\"id\":"

void run_log_free(run_log_t *self)
{
    for (size_t i = 0; i < self->text_count; i++)
        free(self->texts[i]);
    free(self->texts);
    free(self->entries);
    *self = (run_log_t){0};
}

/* Returns what follows the first `words` in `text`, or absent bytes. This finds an entry's keys
 * safely: a string cannot hold a key, since its quotes are escaped, and the entry's own keys come
 * before those of its inputs and output. */
static bytes_t after(bytes_t text, const char *words)
{
    const char *found = text.data ? memmem(text.data, text.size, words, strlen(words)) : NULL;
    return found ? bytes_slice(text, found - text.data + strlen(words), SIZE_MAX) : BYTES_NONE;
}

static bool starts_with(bytes_t text, const char *words)
{
    return bytes_is(bytes_slice(text, 0, strlen(words)), words);
}

static bool add_entry(run_log_t *self, bytes_t text)
{
    run_log_entry_t entry = {text, .order = self->count};
    bytes_t rest = after(text, ",\"submitted_at\":\"");
    if (!starts_with(text, ENTRY_START) || text.data[text.size - 1] != '}' ||
        !bytes_split(&rest, '"', &entry.submitted_at))
        return false;
    entry.id = strtoll(text.data + strlen(ENTRY_START), NULL, 10);
    entry.is_final = starts_with(rest, ",\"finished_at\":\"") && after(rest, ",\"inputs\":").data;
    if (entry.id <= 0)
        return false;
    self->entries = memory_grow(self->entries, self->count, sizeof(entry));
    self->entries[self->count++] = entry;
    return true;
}

bool run_log_parse(run_log_t *self, bytes_t text)
{
    text = text_trim(text);
    bool is_log = text.size >= 2 && text.data[0] == '[' && text.data[text.size - 1] == ']';
    for (bytes_t rest = bytes_slice(text, 1, text.size - 2), line;
         is_log && bytes_split(&rest, '\n', &line);) {
        line = text_trim(line);
        if (line.size > 0)
            is_log = add_entry(self,
                               bytes_slice(line, 0, line.size - (line.data[line.size - 1] == ',')));
    }
    if (!is_log)
        run_log_free(self);
    return is_log;
}

void run_log_add(run_log_t *self, wire_t *run)
{
    static const char *const fields[] = {
        "id",          "reflex",       "version",           "verified",
        "env",         "state",        "outcome",           "error_type",
        "wall_ms",     "cpu_ms",       "memory_peak_bytes", "trust_delta",
        "trust_score", "submitted_at", "finished_at",       NULL};
    buffer_t text = {0};
    buffer_format(&text, "{");
    json_add_members(&text, run, fields);
    json_add_value(&text, "inputs", wire_bytes(run, "inputs"));
    json_add_value(&text, "output", wire_bytes(run, "output"));
    json_add_key(&text, "error");
    if (wire_get(run, "error_type")) {
        buffer_format(&text, "{");
        json_add_text(&text, "type", wire_bytes(run, "error_type"));
        json_add_text(&text, "message", wire_bytes(run, "error_message"));
        buffer_format(&text, "}");
    } else {
        json_add_wire(&text, NULL);
    }
    json_add_members(&text, run, (const char *[]){"left_out", NULL});
    buffer_format(&text, "}");
    self->texts = memory_grow(self->texts, self->text_count, sizeof(char *));
    self->texts[self->text_count++] = text.data;
    add_entry(self, buffer_bytes(&text));
}

static int compare_runs(const run_log_entry_t *a, const run_log_entry_t *b)
{
    int by_time = memcmp(a->submitted_at.data, b->submitted_at.data,
                         MIN(a->submitted_at.size, b->submitted_at.size));
    return by_time ? by_time : (a->id > b->id) - (a->id < b->id);
}

static int compare_entries(const void *left, const void *right)
{
    const run_log_entry_t *a = left, *b = right;
    int by_run = compare_runs(a, b);
    return by_run ? by_run : (a->order > b->order) - (a->order < b->order);
}

static bool is_replaced(const run_log_t *self, size_t index)
{
    return index + 1 < self->count &&
           compare_runs(&self->entries[index], &self->entries[index + 1]) == 0;
}

void run_log_format(run_log_t *self, buffer_t *out)
{
    if (self->count > 0)
        qsort(self->entries, self->count, sizeof(*self->entries), compare_entries);
    size_t first = self->count;
    for (size_t kept = 0; first > 0 && kept < RUN_LOG_RUNS;)
        kept += !is_replaced(self, --first);
    const char *separator = "\n  ";
    buffer_format(out, "[");
    for (size_t i = first; i < self->count; i++) {
        if (is_replaced(self, i))
            continue;
        buffer_add(out, bytes_of(separator));
        buffer_add(out, self->entries[i].text);
        separator = ",\n  ";
    }
    buffer_format(out, "\n]\n");
}
