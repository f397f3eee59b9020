#include "cli/dispatch.h"

#include <popt.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"

static int unknown_option(const command_t *command, const char *typed, fault_t *fault)
{
    typed += strspn(typed, "-");
    suggestion_t suggestion = {.typed = {typed, strcspn(typed, "=")}};
    for (const option_t *const *option = command_options(command); *option; option++)
        suggestion_offer(&suggestion, bytes_of((*option)->name));
    if (suggestion.best[0])
        return fault_set(fault, -EINVAL, "`reflex %s` has no option --%.*s; did you mean --%s?",
                         command->name, BYTES_FORMAT(suggestion.typed), suggestion.best);
    bool takes_command = strstr(command_arguments(command), "COMMAND") != NULL;
    return fault_set(fault, -EINVAL,
                     "`reflex %s` has no option '%.*s'; --help lists those it has%s", command->name,
                     BYTES_FORMAT(suggestion.typed),
                     takes_command ? "; put -- before a command with options of its own" : "");
}

static void free_context(poptContext *context)
{
    poptFreeContext(*context);
}

/* In the table, the number that popt returns for an option is its index plus one. The caller frees
 * the table. */
static struct poptOption *make_popt_table(const option_t *const *options)
{
    int count = 0;
    while (options[count])
        count++;
    struct poptOption *table = memory_new(count + 1, sizeof(*table));
    for (int i = 0; i < count; i++)
        table[i] = (struct poptOption){
            options[i]->name, string_is(options[i]->name, option_help.name) ? 'h' : 0,
            options[i]->value ? POPT_ARG_STRING : POPT_ARG_NONE, .val = i + 1};
    return table;
}

static int parse(invocation_t *self, const command_t *command, int argc, char **argv)
{
    const option_t *const *options = command_options(command);
    CLEANUP(memory_free) struct poptOption *table = make_popt_table(options);
    CLEANUP(free_context)
    poptContext context = poptGetContext(
        NULL, argc, (const char **)argv, table,
        POPT_CONTEXT_NO_EXEC | (command->passes_on_status ? POPT_CONTEXT_POSIXMEHARDER : 0));
    int found;
    while ((found = poptGetNextOpt(context)) > 0) {
        CLEANUP(memory_free) char *value = poptGetOptArg(context);
        if (invocation_add_option(self, options[found - 1], value) < 0)
            return fault_code(&self->fault);
    }
    if (found == POPT_ERROR_BADOPT)
        return unknown_option(command, poptBadOption(context, 0), &self->fault);
    if (found < -1)
        return fault_set(&self->fault, -EINVAL, "%s: %s", poptBadOption(context, 0),
                         poptStrerror(found));

    self->arguments = memory_new(argc, sizeof(char *));
    for (const char *argument; (argument = poptGetArg(context));)
        self->arguments[self->argument_count++] = string_format("%s", argument);
    self->json = self->json || invocation_option(self, &option_json);
    return 0;
}

/* The command's usage is also the rule for how many arguments it takes. */
static int check_arguments(invocation_t *self, const command_t *command)
{
    size_t least = 0, most = 0;
    for (bytes_t rest = bytes_of(command_arguments(command)), word; bytes_split(&rest, ' ', &word);
         most++)
        least += word.data[0] != '[';
    if (self->argument_count < least)
        return fault_set(&self->fault, -EINVAL, "usage: reflex %s %s (--help has examples)",
                         command->name, command_arguments(command));
    if (self->argument_count > most && command->surplus_refusal)
        return fault_set(&self->fault, -EINVAL, "%s", command->surplus_refusal);
    if (self->argument_count > most && !strstr(command_arguments(command), "..."))
        return fault_set(&self->fault, -EINVAL, "unexpected '%s'; usage: reflex %s %s",
                         self->arguments[most], command->name, command_arguments(command));
    return 0;
}

/* The last word of `typed` is the unknown one. Any words before it name a group. */
static int unknown_command(const char *typed, fault_t *fault)
{
    suggestion_t suggestion = {.typed = bytes_of(typed)};
    const char *last = strrchr(typed, ' ');
    CLEANUP(memory_free) const command_t **commands = commands_sorted();
    for (const command_t **each = commands; *each; each++) {
        const command_t *command = *each;
        const char *space = strchr(command->name, ' ');
        suggestion_offer(&suggestion, last || !space
                                          ? bytes_of(command->name)
                                          : (bytes_t){command->name, space - command->name});
        if (space && string_is(space + 1, typed))
            return fault_set(fault, -EINVAL, "there is no command '%s'; did you mean `reflex %s`?",
                             typed, command->name);
    }
    if (suggestion.best[0])
        return fault_set(fault, -EINVAL, "there is no command '%s'; did you mean `reflex %s`?",
                         typed, suggestion.best);
    return fault_set(fault, -EINVAL, "there is no command '%s'; `reflex %.*s--help` lists them",
                     typed, last ? (int)(last + 1 - typed) : 0, typed);
}

static bool asks_for_help(const char *word)
{
    return string_is(word, "--help") || string_is(word, "-h") || string_is(word, "help");
}

/* Whether the word `next` belongs to the name of the command, after the words `name`. After a name
 * that is both a group and a command, any word but one of the group's is the command's own. */
static bool continues_name(const char *name, const char *next)
{
    if (!commands_have_group(name) || asks_for_help(next))
        return false;
    CLEANUP(memory_free) char *longer = string_format("%s %s", name, next);
    return !commands_find(name) || commands_find(longer) || commands_have_group(longer);
}

static bool takes_value(const command_t *command, const char *typed)
{
    for (const option_t *const *option = command_options(command); *option; option++)
        if (string_is(typed + strspn(typed, "-"), (*option)->name))
            return (*option)->value;
    return false;
}

/* In `reflex ci --json list`, the name goes on after the options. This moves such a word in front
 * of them, unless it comes after `--`. `words` follow the name, and end with a NULL. */
static void bring_name_forward(const char *name, char **words)
{
    const command_t *command = commands_find(name);
    size_t place = 0;
    while (command && words[place] && words[place][0] == '-' && !string_is(words[place], "--"))
        place += takes_value(command, words[place]) && words[place + 1] ? 2 : 1;
    char *word = words[place];
    if (place > 0 && word && continues_name(name, word)) {
        memmove(words + 1, words, place * sizeof(*words));
        words[0] = word;
    }
}

int dispatch_command_line(invocation_t *invocation, int argc, char **argv)
{
    /* --help and --json may also come before the command's name. */
    bool help = false;
    for (; argc > 1 && (asks_for_help(argv[1]) || string_is(argv[1], "--json")); argc--, argv++)
        *(asks_for_help(argv[1]) ? &help : &invocation->json) = true;
    if (argc > 1 && string_is(argv[1], "--version"))
        return printf("reflex %s\n", REFLEX_VERSION) < 0;
    if (argc == 2 && string_is(argv[1], "--manual"))
        return help_manual();
    if (argc > 2 && string_is(argv[1], "--complete"))
        return help_complete(argv + 2, argc - 2);
    if (argc > 1 && (string_is(argv[1], "--cleanup") || string_is(argv[1], "--check-resources")))
        argv[1] += strlen("--");
    if (argc < 2) {
        help_overview(help ? stdout : stderr);
        return help ? STATUS_OK : STATUS_REFUSED;
    }

    CLEANUP(buffer_free) buffer_t name = {0};
    int words = 0;
    do {
        buffer_join(&name, " ", bytes_of(argv[++words]));
        bring_name_forward(name.data, argv + words + 1);
    } while (words + 1 < argc && continues_name(name.data, argv[words + 1]));
    const command_t *command = commands_find(name.data);
    if (!command && commands_have_group(name.data)) {
        help |= words + 1 < argc;
        fprintf(help ? stdout : stderr, "%s\n\n",
                help ? "Its commands:" : "That needs another word:");
        help_list(help ? stdout : stderr, name.data);
        return help ? STATUS_OK : STATUS_REFUSED;
    }
    if (!command)
        return unknown_command(name.data, &invocation->fault);

    invocation->passes_on_status = command->passes_on_status;
    int r = parse(invocation, command, argc - words, argv + words);
    if (r == 0 && (help || invocation_option(invocation, &option_help))) {
        help_command(stdout, command);
        return STATUS_OK;
    }
    if (r == 0)
        r = check_arguments(invocation, command);
    if (r == 0)
        r = session_open(&invocation->session, &invocation->fault);
    return r < 0 ? r : command->run(invocation);
}
