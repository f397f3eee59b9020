#include "base/manual.h"

#include <stdio.h>

static void put_escaped(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                             : *at == '`'  ? "\\(ga"
                                           : NULL;
        fputs(escape ? escape : (char[]){*at, '\0'}, stdout);
    }
}

void manual_begin(const char *name, int section, const char *summary)
{
    printf(".TH %s %d \"\" \"Reflex Fleet %s\"\n.SH NAME\n%s \\- %s\n", name, section,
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
    puts(".nf");
    put_escaped(text);
    puts(".fi");
}

void manual_end(void)
{
    manual_section("SEE ALSO");
    puts("/usr/share/doc/reflex\\-fleet/README.md");
}
