#include "cli/view/marked_diff.h"

#include "cli/view/diff.h"
#include "cli/view/findings.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"
#include "cli/workspace/workspace.h"

#define NOTE_INDENT "      │ "

/* One side of the hunk that is being printed. */
typedef struct {
    json_int_t line; /* The number of its next line, or 0 if that is not known. */
    json_int_t left; /* How many more lines it has. */
} side_t;

typedef struct {
    bool is_patch;   /* A promotion's diff has no list of hunks, since its headers are true. */
    bool shows_base; /* The diff's old side is the one that the checks ran. */
    const json_t *hunks;
    json_t *unprinted; /* These are findings. */
    json_t *missed, *missed_removed, *survivors;
    const char *path;  /* The file that is being printed. NULL stands for every file. */
    buffer_t own_path; /* In a promotion's diff, this holds `path`. */
    side_t old, new;
    bool has_missed, has_survivor;
} printer_t;

static bool is_in_file(const printer_t *self, const json_t *item)
{
    return !self->path || string_is(self->path, json_text_of(item, "path"));
}

static bool is_at(const printer_t *self, const json_t *item, json_int_t line)
{
    return line > 0 && findings_number(item, "line") == line && is_in_file(self, item);
}

static bool has_line(const printer_t *self, const json_t *items, json_int_t line)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        if (is_at(self, json_array_get(items, i), line))
            return true;
    return false;
}

static void print_findings_up_to(printer_t *self, json_int_t line)
{
    for (size_t i = 0; i < json_array_size(self->unprinted);) {
        const json_t *finding = json_array_get(self->unprinted, i);
        if (is_in_file(self, finding) && findings_number(finding, "line") <= line) {
            findings_print_in_full(NOTE_INDENT, finding);
            json_array_remove(self->unprinted, i);
        } else {
            i++;
        }
    }
}

static bool has_finding(const printer_t *self, const json_t *survivor)
{
    for (size_t i = 0; i < json_array_size(self->unprinted); i++) {
        const json_t *finding = json_array_get(self->unprinted, i);
        if (is_at(self, finding, findings_number(survivor, "line")) &&
            strstr(json_text_of(finding, "message"), json_text_of(survivor, "change")))
            return true;
    }
    return false;
}

static const json_t *find_hunk(const json_t *hunks, json_int_t row)
{
    for (size_t i = 0; i < json_array_size(hunks); i++)
        if (findings_number(json_array_get(hunks, i), "row") == row)
            return json_array_get(hunks, i);
    return NULL;
}

/* Reads the "START,COUNT" that follows `sign` in a hunk's header. */
static side_t read_side(const char *header, char sign)
{
    char *end = strchr(header, sign);
    if (!end)
        return (side_t){0};
    json_int_t start = strtoll(end + 1, &end, 10);
    return (side_t){MIN(start, INT32_MAX), *end == ',' ? strtoll(end + 1, NULL, 10) : 1};
}

static void begin_hunk(printer_t *self, bytes_t header, json_int_t row)
{
    CLEANUP(memory_free) char *text = bytes_string(header);
    self->old = read_side(text, '-');
    self->new = read_side(text, '+');
    if (!self->is_patch)
        return;
    const json_t *hunk = find_hunk(self->hunks, row);
    self->path = json_text_of(hunk, "path");
    self->old.line = findings_number(hunk, "old");
    self->new.line = findings_number(hunk, "new");
}

static json_int_t take_line(side_t *side)
{
    side->left--;
    return side->line > 0 ? side->line++ : 0;
}

static void print_hunk_line(printer_t *self, bytes_t text)
{
    char sign = (char)(text.size > 0 ? text.data[0] : ' ');
    json_int_t old = sign != '+' && sign != '\\' ? take_line(&self->old) : 0;
    json_int_t new = sign != '-' && sign != '\\' ? take_line(&self->new) : 0;
    /* A finding whose line the diff leaves out comes where that line would be. */
    if (new > 0)
        print_findings_up_to(self, new - 1);
    bool is_missed = has_line(self, self->missed, new) || has_line(self, self->missed_removed, old);
    bool has_survivor = has_line(self, self->survivors, new);
    self->has_missed |= is_missed;
    self->has_survivor |= has_survivor && !is_missed;
    terminal_print(YELLOW, "  %s ", is_missed ? "!" : has_survivor ? "~" : " ");
    diff_print("", text.size > 0 ? text : bytes_of(" "));
    for (size_t i = 0; i < json_array_size(self->survivors); i++) {
        const json_t *survivor = json_array_get(self->survivors, i);
        if (is_at(self, survivor, new) && !has_finding(self, survivor))
            terminal_indented(NOTE_INDENT "survives: ", FAINT,
                              bytes_of(json_text_of(survivor, "change")));
    }
    if (new > 0)
        print_findings_up_to(self, new);
}

/* Findings past the last hunk of their file come before the next file. */
static void end_hunk(printer_t *self, json_int_t row)
{
    for (size_t i = 0; i < json_array_size(self->hunks); i++) {
        const json_t *hunk = json_array_get(self->hunks, i);
        if (findings_number(hunk, "row") > row && is_in_file(self, hunk))
            return;
    }
    if (self->path)
        print_findings_up_to(self, INT64_MAX);
}

/* The evidence of a promotion names each file by its place in a workspace's sandbox. */
static void read_file_header(printer_t *self, bytes_t line)
{
    bytes_t opening = bytes_slice(line, 0, strlen("--- a/")), path;
    bytes_t rest = bytes_slice(line, opening.size, SIZE_MAX);
    if (self->path && bytes_is(bytes_slice(line, 0, strlen("--- ")), "--- "))
        print_findings_up_to(self, INT64_MAX);
    if ((!bytes_is(opening, "--- a/") && !bytes_is(opening, "+++ b/")) ||
        !bytes_split(&rest, '\t', &path))
        return;
    buffer_set(&self->own_path, bytes_of(workspace_folder(FOLDER_SANDBOX)));
    buffer_join(&self->own_path, "/", path);
    self->path = self->own_path.data;
}

static bool is_in_hunk(const printer_t *self)
{
    return self->old.left > 0 || self->new.left > 0;
}

static void print_lines(printer_t *self, bytes_t diff)
{
    json_int_t row = 0;
    for (bytes_t line; bytes_split(&diff, '\n', &line);) {
        row++;
        if (bytes_is(bytes_slice(line, 0, 3), "@@ ")) {
            begin_hunk(self, line, row);
        } else if (is_in_hunk(self)) {
            print_hunk_line(self, line);
            if (!is_in_hunk(self) && self->is_patch)
                end_hunk(self, row);
            continue;
        } else if (!self->is_patch) {
            read_file_header(self, line);
        }
        diff_print("    ", line.size > 0 ? line : bytes_of(" "));
    }
}

static void print(printer_t self, bytes_t diff, wire_t *subject, const char *checks)
{
    json_auto_t *findings = findings_of(subject);
    json_auto_t *evidence = json_object();
    WIRE_EACH (check, subject, checks)
        if (bytes_is(wire_bytes(check, "name"), "coverage") ||
            bytes_is(wire_bytes(check, "name"), "mutation"))
            json_object_update_new(evidence, json_of(wire_bytes(check, "evidence")));
    self.unprinted = findings;
    self.missed = json_object_get(evidence, "missed");
    self.missed_removed = self.shows_base ? json_object_get(evidence, "missed_removed") : NULL;
    self.survivors = json_object_get(evidence, "survivors");
    print_lines(&self, diff);
    self.path = NULL;
    buffer_free(&self.own_path);
    print_findings_up_to(&self, INT64_MAX);
    if (self.has_missed)
        terminal_print(FAINT, "  ! marks a line that no test ran\n");
    if (self.has_survivor)
        terminal_print(FAINT, "  ~ marks a line in which the tests miss a planted fault\n");
}

void marked_diff_print_patch(bytes_t diff, wire_t *patch, const json_t *hunks)
{
    print((printer_t){.is_patch = true, .shows_base = true, .hunks = hunks}, diff, patch, "checks");
}

/* The diff is from the version that serves now. Once the promotion has ended, that may be another
 * version than it was compared with. */
void marked_diff_print_promotion(bytes_t diff, wire_t *promotion)
{
    bool waits = bytes_is(wire_bytes(promotion, "state"), "awaiting_approval");
    print((printer_t){.shows_base = waits}, diff, promotion, "stages");
}
