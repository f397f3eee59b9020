#include "cli/view/junit.h"

#include "base/file.h"
#include "base/json_bytes.h"
#include "base/text.h"

/* XML cannot hold most control characters at all, nor U+FFFE and U+FFFF. */
static void add_escaped(buffer_t *out, bytes_t text)
{
    CLEANUP(buffer_free) buffer_t printable = {0};
    text_add_printable(&printable, text);
    for (const char *at = printable.data; *at; at++) {
        if (strchr("<>&\"", *at)) {
            buffer_format(out, "&#%d;", *at);
        } else if (strncmp(at, "\xef\xbf", 2) == 0 && (at[2] & 0xfe) == 0xbe) {
            buffer_format(out, "&#xfffd;");
            at += 2;
        } else {
            buffer_append(out, at, 1);
        }
    }
}

/* `element` is NULL for a test that passed. */
static void add_case(buffer_t *out, bytes_t suite, bytes_t name, double wall_ms,
                     const char *element, bytes_t detail)
{
    buffer_format(out, "    <testcase classname=\"");
    add_escaped(out, suite);
    buffer_format(out, "\" name=\"");
    add_escaped(out, name);
    buffer_format(out, "\" time=\"%.3f\">", wall_ms / 1000);
    if (element) {
        buffer_format(out, "<%s>", element);
        add_escaped(out, detail);
        buffer_format(out, "</%s>", element);
    }
    buffer_format(out, "</testcase>\n");
}

/* Splits a test's name as pytest's own report does. For tests/test_a.py::B::c[x::y], it returns
 * c[x::y] and sets `class` to tests.test_a.B. */
static bytes_t split_path(bytes_t name, buffer_t *class)
{
    for (const char *colons;
         name.data && (colons = memmem(name.data, strcspn(name.data, "["), "::", 2));) {
        bytes_t part = {name.data, colons - name.data};
        name = bytes_slice(name, part.size + 2, SIZE_MAX);
        if (bytes_is(text_tail(part, strlen(".py")), ".py"))
            part.size -= strlen(".py");
        for (bytes_t folder; bytes_split(&part, '/', &folder);)
            buffer_join(class, ".", folder);
    }
    return name;
}

void junit_add_suite(buffer_t *suites, bytes_t name, const json_t *tests, bool by_path,
                     const char *reason)
{
    static const char *const outcomes[] = {"failed", "error", "skipped"};
    static const char *const elements[] = {"failure", "error", "skipped"};
    size_t total = json_array_size(tests), counts[ARRAY_LEN(outcomes)] = {0};
    CLEANUP(buffer_free) buffer_t cases = {0};
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        const char *element = NULL;
        for (size_t kind = 0; kind < ARRAY_LEN(outcomes); kind++) {
            if (bytes_is(bytes_of_member(test, "outcome"), outcomes[kind])) {
                element = elements[kind];
                counts[kind]++;
            }
        }
        CLEANUP(buffer_free) buffer_t class = {0};
        bytes_t own = by_path ? split_path(bytes_of_member(test, "name"), &class)
                              : bytes_of_member(test, "name");
        add_case(&cases, class.size > 0 ? buffer_bytes(&class) : name, own,
                 json_number_value(json_object_get(test, "wall_ms")), element,
                 bytes_of_member(test, "detail"));
    }
    if (reason && counts[0] + counts[1] == 0) {
        add_case(&cases, name, bytes_of("the suite"), 0, "error", bytes_of(reason));
        counts[1]++;
        total++;
    }
    buffer_format(suites, "  <testsuite name=\"");
    add_escaped(suites, name);
    buffer_format(suites, "\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n%.*s",
                  total, counts[0], counts[1], counts[2], BYTES_FORMAT(cases));
    buffer_format(suites, "  </testsuite>\n");
}

int junit_write(const char *path, const buffer_t *suites, fault_t *fault)
{
    CLEANUP(memory_free)
    char *document = string_format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n%.*s</testsuites>\n",
        BYTES_FORMAT(*suites));
    int r = file_make_parents(AT_FDCWD, path, fault);
    return r < 0 ? r : file_write(AT_FDCWD, path, O_CREAT | O_TRUNC, bytes_of(document), fault);
}
