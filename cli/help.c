#include "cli/help.h"

#include "base/manual.h"

static bool is_under(const char *name, const char *words)
{
    return strncmp(name, words, strlen(words)) == 0 && name[strlen(words)] == ' ';
}

/* Those that begin with `words`; or, for NULL, those that the overview has room for. */
void help_list(FILE *out, const char *words)
{
    for (const command_t *command = commands; command->name; command++) {
        if (words ? !is_under(command->name, words)
                  : is_under(command->name, "box") || is_under(command->name, "service"))
            continue;
        CLEANUP(memory_free)
        char *usage = string_format("%s %s", command->name, command->arguments);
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
    fprintf(out, "Usage: reflex %s %s%s[OPTIONS]\n\n%s.\n\n", command->name, command->arguments,
            command->arguments[0] ? " " : "", command->summary);
    for (option_t option = 0; option < OPTION_COUNT; option++) {
        CLEANUP(memory_free)
        char *usage =
            string_format("--%s %s", command_options[option].name,
                          command_options[option].value ? command_options[option].value : "");
        if (command_takes(command, option))
            fprintf(out, "  %-19s%s\n", usage, command_options[option].help);
    }
    fprintf(out, "\n%s", command->help);
}

bool help_is_group(const char *words)
{
    const command_t *command = commands;
    while (command->name && !is_under(command->name, words))
        command++;
    return command->name;
}

/* Of the overview, for NULL. */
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
    for (const command_t *command = commands; command->name; command++) {
        manual_subsection(command->name);
        add_to_manual(command);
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
    CLEANUP(buffer_free) buffer_t before = {0};
    buffer_add(&before, bytes_of(""));
    for (int i = 0; i < count - 1; i++) {
        if (string_is(words[i], "--")) /* the rest is another program's */
            return STATUS_OK;
        buffer_format(&before, "%s ", words[i]);
    }
    for (const command_t *command = commands; command->name; command++) {
        if (strncmp(command->name, before.data, before.size) == 0) {
            const char *next = command->name + before.size;
            offer("", (bytes_t){next, strcspn(next, " ")}, typed);
        }
        for (option_t option = 0; option < OPTION_COUNT; option++)
            if (typed[0] == '-' && is_under(before.data, command->name) &&
                command_takes(command, option))
                offer("--", bytes_of(command_options[option].name), typed);
    }
    return STATUS_OK;
}
