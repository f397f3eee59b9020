#include "base/manual.h"

#include <stdio.h>

#include "base/bytes.h"

static void put_escaped(bytes_t line)
{
    fputs("\\&", stdout); /* This keeps roff from taking the line for a request. */
    for (const char *at = line.data; at < line.data + line.size; at++) {
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                             : *at == '`'  ? "\\(ga"
                                           : NULL;
        fputs(escape ? escape : (char[]){*at, '\0'}, stdout);
    }
    putchar('\n');
}

void manual_begin(const char *name, int section, const char *summary)
{
    printf(".TH %s %d \"\" \"Reflex Fleet %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", name, section,
           REFLEX_VERSION, name, summary);
}

void manual_section(const char *title)
{
    printf(".SH %s\n", title);
}

void manual_subsection(const char *title)
{
    printf(".SS %s\n", title);
}

void manual_lines(const char *text)
{
    for (bytes_t rest = bytes_of(text), line; bytes_split(&rest, '\n', &line);) {
        bool is_indented = line.size > 0 && line.data[0] == ' ';
        if (is_indented)
            puts(".in +8n\n.ti -8n");
        if (line.size > 0)
            put_escaped(line);
        else
            puts(".PP");
        if (is_indented)
            puts(".in");
    }
}

void manual_end(void)
{
    manual_section("ENVIRONMENT");
    manual_lines("Each setting is a variable. docs/settings.md lists them, with their defaults.\n");
    manual_section("SEE ALSO");
    manual_lines(
        "reflex(1), reflex-broker(8), reflex-gateway(8), reflex-scheduler(8) and\n"
        "reflex-worker(8). README.md and docs/ are in share/doc/reflex-fleet/, under /usr\n"
        "or the installation's own prefix.\n");
}
