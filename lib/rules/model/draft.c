#include "rules/model/draft.h"

#include <ctype.h>

#include "base/text.h"
#include "rules/promotion/reports.h"

#define NAME_WORDS_MAX 4
#define WORD_BYTES_MAX 20
#define FAILURES_TOLD 5
#define FENCE "```"
#define TAG "dangerous"

static const char fillers[] = "a an and as at by for from given in into is it its of on or reflex "
                              "should that the to which with";

char *draft_name(bytes_t goal)
{
    CLEANUP(memory_free) char *words = bytes_string(goal);
    for (char *at = words; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? tolower((unsigned char)*at) : ' ');
    buffer_t name = {0};
    size_t count = 0;
    for (bytes_t rest = bytes_of(words), word;
         count < NAME_WORDS_MAX && bytes_split(&rest, ' ', &word);) {
        if (word.size == 0 || bytes_has_word(bytes_of(fillers), word) ||
            (count == 0 && isdigit((unsigned char)word.data[0])))
            continue;
        buffer_join(&name, "_", bytes_slice(word, 0, WORD_BYTES_MAX));
        count++;
    }
    if (count < 2) /* one word alone may be a keyword, or a module of Python's */
        buffer_join(&name, "_", bytes_of("reflex"));
    return name.data;
}

bool draft_can_import(const char *name)
{
    const char *at = name;
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return !*at && isalpha((unsigned char)name[0]);
}

static bool mentions(bytes_t text, const char *words)
{
    return text.data && memmem(text.data, text.size, words, strlen(words));
}

/* The number of backticks that it begins with, if that is enough for a fence; or 0. */
static size_t fence_of(bytes_t line)
{
    size_t size = 0;
    while (size < line.size && line.data[size] == '`')
        size++;
    return size >= strlen(FENCE) ? size : 0;
}

/* Returns whether the block is one of the reflex's files. A model may also mark the module and its
 * tests in this way, and those are told by their content. */
static bool take_file(draft_t *self, bytes_t text)
{
    bytes_t line = {0};
    bytes_split(&text, '\n', &line);
    if (!bytes_is(bytes_slice(line, 0, strlen(DRAFT_FILE_MARK)), DRAFT_FILE_MARK) ||
        mentions(text, "def test_") || (mentions(text, "def run(") && mentions(text, TAG)))
        return false;
    CLEANUP(memory_free)
    char *path = bytes_string(text_trim(bytes_slice(line, strlen(DRAFT_FILE_MARK), SIZE_MAX)));
    fault_t unused;
    if (source_files_add(&self->files, path, text.data ? text : bytes_of(""), &unused) < 0)
        self->problem = "give each file once, under a relative path that has no `..`";
    return true;
}

/* A module in a closing remark is often only an outline, and has no tags. */
static void take_block(draft_t *self, const buffer_t *block)
{
    bytes_t text = buffer_bytes(block), source = buffer_bytes(&self->source);
    if (mentions(text, "def test_"))
        buffer_set(&self->tests, text);
    else if (mentions(text, "def run(") && (mentions(text, TAG) || !mentions(source, TAG)))
        buffer_set(&self->source, text);
}

static size_t indent_of(bytes_t line, size_t most)
{
    size_t size = 0;
    while (size < MIN(line.size, most) && line.data[size] == ' ')
        size++;
    return size;
}

draft_t draft_read(bytes_t answer)
{
    draft_t self = {0};
    CLEANUP(buffer_free) buffer_t block = {0};
    size_t fence = 0, indent = 0;
    for (bytes_t line; bytes_split(&answer, '\n', &line);) {
        if (!fence)
            indent = indent_of(line, SIZE_MAX);
        line = bytes_slice(line, indent_of(line, indent), SIZE_MAX);
        if (!fence) {
            fence = fence_of(line);
        } else if (fence_of(line) >= fence && text_trim(line).size == fence_of(line)) {
            if (!take_file(&self, buffer_bytes(&block)))
                take_block(&self, &block);
            buffer_free(&block);
            fence = 0;
        } else {
            buffer_add(&block, line);
            buffer_add(&block, bytes_of("\n"));
        }
    }
    self.problem = !self.source.data
                       ? "no fenced block has the module by itself; give two, each fence on a line "
                         "of its own: one that defines `run`, and one with the tests"
                   : !self.tests.data ? "no fenced block has tests, each `def test_...`"
                                      : self.problem;
    return self;
}

void draft_free(draft_t *self)
{
    buffer_free(&self->source);
    buffer_free(&self->tests);
    source_files_free(&self->files);
}

void draft_judge(const task_t *tests, buffer_t *problem)
{
    const suite_report_t *report = tests->report;
    if (!report) {
        buffer_format(problem, "the tests' run ended as `%s`: %.*s", outcome_name(tests->outcome),
                      BYTES_FORMAT(task_why_no_report(tests)));
        return;
    }
    if (!report->why_not_passed) {
        if (!report->imports_reflex)
            buffer_format(problem, "the tests never import the module");
        return;
    }
    buffer_format(problem, "%s",
                  *report->why_not_passed ? report->why_not_passed : "the tests did not pass");
    size_t told = 0;
    ITEMS_EACH (test, report->tests)
        if (test->result >= TEST_FAILED && told++ < FAILURES_TOLD)
            buffer_format(problem, "\n\n%s\n%.*s", test->name,
                          BYTES_FORMAT(text_tail(bytes_of(test->detail), 4 * KIB)));
}
