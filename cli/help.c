#include "cli/help.h"

#include "base/manual.h"

void help_list(FILE *out, const char *group)
{
    CLEANUP(memory_free) const command_t **commands = commands_sorted();
    for (const command_t **each = commands; *each; each++) {
        const command_t *command = *each;
        if (group ? !command_is_in_group(command, group)
                  : command_is_in_group(command, "box") || command_is_in_group(command, "service"))
            continue;
        CLEANUP(memory_free)
        char *usage = string_format("%s %s", command->name, command_arguments(command));
        fprintf(out, "  %-27s%s%s\n", usage,
                strlen(usage) > 27 ? "\n                              " : " ", command->summary);
    }
}

void help_overview(FILE *out)
{
    fputs(
        "Reflex Fleet runs small Python programs in isolation, and keeps score of which to trust.\n"
        "\nUsage: reflex COMMAND [OPTIONS]\n\n",
        out);
    help_list(out, NULL);
    fprintf(out, "  %-28s%s\n", "box ...", "Sandboxes that keep their files and variables");
    fprintf(out, "  %-28s%s\n", "service ...",
            "Supervised modules, reloaded without losing their state");
    fputs("\nTo begin:\n"
          "  reflex init\n"
          "  reflex sandbox run summarize_invoice --input '{\"amounts\": [40, 60]}'\n"
          "  reflex promote summarize_invoice\n"
          "\n`reflex COMMAND --help` has options and examples. Exit status: 0 success, 1 a run or\n"
          "a promotion failed, 2 bad usage or refused, 3 still waiting, 4 the fleet is "
          "unreachable.\n",
          out);
}

void help_command(FILE *out, const command_t *command)
{
    fprintf(out, "Usage: reflex %s %s%s[OPTIONS]\n\n%s.\n\n", command->name,
            command_arguments(command), command_arguments(command)[0] ? " " : "", command->summary);
    for (const option_t *const *each = command_options(command); *each; each++) {
        const option_t *option = *each;
        CLEANUP(memory_free)
        char *usage = string_format("--%s %s", option->name, option->value ? option->value : "");
        fprintf(out, "  %-19s%s\n", usage, option->help);
    }
    fprintf(out, "\n%s", command->help);
}

/* Adds a command's help to the manual page, or the overview if `command` is NULL. */
static void add_to_manual(const command_t *command)
{
    CLEANUP(memory_free) char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert(out);
    if (command)
        help_command(out, command);
    else
        help_overview(out);
    fclose(out);
    manual_lines(text);
}

int help_manual(void)
{
    manual_begin("reflex", 1, "run small Python programs in isolation, and keep score of them");
    manual_section("SYNOPSIS");
    manual_lines("reflex COMMAND [OPTIONS]\n");
    manual_section("DESCRIPTION");
    add_to_manual(NULL);
    manual_section("COMMANDS");
    CLEANUP(memory_free) const command_t **commands = commands_sorted();
    for (const command_t **each = commands; *each; each++) {
        manual_subsection((*each)->name);
        add_to_manual(*each);
    }
    manual_section("FILES");
    manual_lines(".reflex/ in the workspace has the local fleet's database and log.\n");
    manual_end();
    return STATUS_OK;
}

static void offer(const char *dashes, bytes_t word, const char *typed)
{
    CLEANUP(memory_free) char *whole = string_format("%s%.*s", dashes, BYTES_FORMAT(word));
    if (strncmp(whole, typed, strlen(typed)) == 0)
        puts(whole);
}

int help_complete(char **words, int count)
{
    const char *typed = words[count - 1];
    const command_t *named = NULL; /* by the words before the last */
    CLEANUP(buffer_free) buffer_t before = {0};
    buffer_add(&before, bytes_of(""));
    for (int i = 0; i < count - 1; i++) {
        if (string_is(words[i], "--")) /* The words after this are another program's. */
            return STATUS_OK;
        buffer_add(&before, bytes_of(words[i]));
        const command_t *command = commands_find(before.data);
        named = command ? command : named;
        buffer_add(&before, bytes_of(" "));
    }
    CLEANUP(memory_free) const command_t **commands = commands_sorted();
    for (const command_t **each = commands; *each; each++) {
        if (strncmp((*each)->name, before.data, before.size) == 0) {
            const char *next = (*each)->name + before.size;
            offer("", (bytes_t){next, strcspn(next, " ")}, typed);
        }
    }
    if (named && typed[0] == '-')
        for (const option_t *const *option = command_options(named); *option; option++)
            offer("--", bytes_of((*option)->name), typed);
    return STATUS_OK;
}
