#include "cli/command.h"

#include <math.h>
#include <popt.h>
#include <stdio.h>

#include "base/labels.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

static int unknown_option(const command_t *command, const char *typed, fault_t *fault)
{
    typed += strspn(typed, "-");
    suggestion_t suggestion = {.typed = {typed, strcspn(typed, "=")}};
    for (option_t option = 0; option < OPTION_COUNT; option++)
        if (command_takes(command, option))
            suggestion_offer(&suggestion, bytes_of(command_options[option].name));
    if (suggestion.best[0])
        return fault_set(fault, -EINVAL, "`reflex %s` has no option --%.*s; did you mean --%s?",
                         command->name, BYTES_FORMAT(suggestion.typed), suggestion.best);
    bool takes_command = strstr(command->arguments, "COMMAND") != NULL;
    return fault_set(fault, -EINVAL,
                     "`reflex %s` has no option '%.*s'; --help lists those it has%s", command->name,
                     BYTES_FORMAT(suggestion.typed),
                     takes_command ? "; put -- before a command with options of its own" : "");
}

static void free_context(poptContext *context)
{
    poptFreeContext(*context);
}

static int parse(invocation_t *self, const command_t *command, int argc, char **argv)
{
    struct poptOption table[OPTION_COUNT + 1] = {{0}};
    size_t count = 0;
    for (option_t option = 0; option < OPTION_COUNT; option++)
        if (command_takes(command, option))
            table[count++] =
                (struct poptOption){command_options[option].name, option == OPTION_HELP ? 'h' : 0,
                                    command_options[option].value ? POPT_ARG_STRING : POPT_ARG_NONE,
                                    .val = (int)option + 1};

    CLEANUP(free_context)
    poptContext context = poptGetContext(
        NULL, argc, (const char **)argv, table,
        POPT_CONTEXT_NO_EXEC | (command->passes_on_status ? POPT_CONTEXT_POSIXMEHARDER : 0));
    int found;
    while ((found = poptGetNextOpt(context)) > 0) {
        char **value = &self->options[found - 1];
        bool is_repeat = *value && command_options[found - 1].value;
        if (is_repeat && !command_options[found - 1].repeats)
            return fault_set(&self->fault, -EINVAL, "--%s was given twice",
                             command_options[found - 1].name);
        CLEANUP(memory_free) char *before = *value;
        CLEANUP(memory_free) char *given = poptGetOptArg(context);
        *value = string_format("%s%s%s", is_repeat ? before : "", is_repeat ? "," : "",
                               given ? given : "");
        if (command_options[found - 1].repeats)
            buffer_append(&self->repeats[found - 1], given, strlen(given) + 1);
    }
    if (found == POPT_ERROR_BADOPT)
        return unknown_option(command, poptBadOption(context, 0), &self->fault);
    if (found < -1)
        return fault_set(&self->fault, -EINVAL, "%s: %s", poptBadOption(context, 0),
                         poptStrerror(found));

    self->arguments = memory_new(argc, sizeof(char *));
    for (const char *argument; (argument = poptGetArg(context));)
        self->arguments[self->argument_count++] = string_format("%s", argument);
    self->json = self->json || self->options[OPTION_JSON];
    return 0;
}

static int check_arguments(invocation_t *self, const command_t *command)
{
    size_t least = 0, most = 0;
    for (bytes_t rest = bytes_of(command->arguments), word; bytes_split(&rest, ' ', &word); most++)
        least += word.data[0] != '[';
    if (self->argument_count < least)
        return fault_set(&self->fault, -EINVAL, "usage: reflex %s %s (--help has examples)",
                         command->name, command->arguments);
    if (self->argument_count > most && !strstr(command->arguments, "..."))
        return fault_set(&self->fault, -EINVAL, "unexpected '%s'; usage: reflex %s %s",
                         self->arguments[most], command->name, command->arguments);
    return 0;
}

/* `typed` is a group's words, or none, and then one that is unknown. */
static int unknown_command(const char *typed, fault_t *fault)
{
    suggestion_t suggestion = {.typed = bytes_of(typed)};
    const char *last = strrchr(typed, ' ');
    for (const command_t *command = commands; command->name; command++) {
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

int command_dispatch(invocation_t *invocation, int argc, char **argv)
{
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
    do
        buffer_join(&name, " ", bytes_of(argv[++words]));
    while (help_is_group(name.data) && words + 1 < argc && !asks_for_help(argv[words + 1]));
    if (help_is_group(name.data)) {
        help |= words + 1 < argc;
        fprintf(help ? stdout : stderr, "%s\n\n",
                help ? "Its commands:" : "That needs another word:");
        help_list(help ? stdout : stderr, name.data);
        return help ? STATUS_OK : STATUS_REFUSED;
    }
    const command_t *command = commands;
    while (command->name && !string_is(command->name, name.data))
        command++;
    if (!command->name)
        return unknown_command(name.data, &invocation->fault);

    invocation->passes_on_status = command->passes_on_status;
    int r = parse(invocation, command, argc - words, argv + words);
    if (r == 0 && (help || invocation->options[OPTION_HELP])) {
        help_command(stdout, command);
        return STATUS_OK;
    }
    if (r == 0)
        r = check_arguments(invocation, command);
    if (r == 0)
        r = session_open(&invocation->session, &invocation->fault);
    return r < 0 ? r : command->run(invocation);
}

void invocation_free(invocation_t *self)
{
    session_close(&self->session);
    for (option_t option = 0; option < OPTION_COUNT; option++) {
        free(self->options[option]);
        buffer_free(&self->repeats[option]);
    }
    for (size_t i = 0; i < self->argument_count; i++)
        free(self->arguments[i]);
    free(self->arguments);
}

int invocation_call(invocation_t *self, op_t op, packer_t *arguments, message_t **ret_reply)
{
    pack_string(arguments, "reason", self->options[OPTION_REASON]);
    pack_end(arguments);
    return session_call(&self->session, op, arguments, ret_reply, &self->fault);
}

int invocation_await(invocation_t *self, op_t op, packer_t *arguments, message_t **ret_reply)
{
    pack_int(arguments, "wait_ms", CLIENT_WAIT_MS);
    pack_end(arguments);
    for (;; message_destroy(ret_reply)) {
        int r = session_call(&self->session, op, arguments, ret_reply, &self->fault);
        if (r < 0 || !wire_bool(message_body(*ret_reply), "pending"))
            return r;
    }
}

int invocation_print(invocation_t *self, op_t op, wire_t *reply)
{
    CLEANUP(buffer_free) buffer_t line = {0};
    if (reply_add_json(operations[op].reply, reply, self->session.client, &line, &self->fault) < 0)
        return fault_code(&self->fault);
    buffer_format(&line, "}");
    json_print(&line);
    return 0;
}

int invocation_id(invocation_t *self, int64_t *ret_id)
{
    return settings_parse_number("an id", self->arguments[0], 1, INT64_MAX, ret_id, &self->fault);
}

int invocation_pack_real(invocation_t *self, option_t option, const char *key, packer_t *out)
{
    if (!self->options[option])
        return 0;
    double real;
    CLEANUP(memory_free) char *name = string_format("--%s", command_options[option].name);
    if (settings_parse_real(name, self->options[option], &settings_any_real, &real, &self->fault) <
        0)
        return -EINVAL;
    pack_real(out, key, real);
    return 0;
}

int invocation_pack_number(invocation_t *self, option_t option, int64_t min, int64_t max,
                           const char *key, packer_t *out)
{
    if (!self->options[option])
        return 0;
    int64_t number;
    CLEANUP(memory_free) char *name = string_format("--%s", command_options[option].name);
    if (settings_parse_number(name, self->options[option], min, max, &number, &self->fault) < 0)
        return -EINVAL;
    pack_int(out, key, number);
    return 0;
}

int invocation_check_worker_options(invocation_t *self)
{
    const char *slots = self->options[OPTION_SLOTS], *labels = self->options[OPTION_LABEL];
    CLEANUP(buffer_free) buffer_t needs = {0};
    if (labels && labels_add(&needs, bytes_of(labels), &self->fault) < 0)
        return fault_wrap(&self->fault, "--label");
    return slots
               ? settings_parse_number("--slots", slots, 1, SLOTS_MAX, &(int64_t){0}, &self->fault)
               : 0;
}

int invocation_pack_labels(invocation_t *self, packer_t *out)
{
    CLEANUP(buffer_free) buffer_t needs = {0};
    if (self->options[OPTION_ON] &&
        labels_add(&needs, bytes_of(self->options[OPTION_ON]), &self->fault) < 0)
        return fault_wrap(&self->fault, "--on");
    pack_array(out, "labels");
    for (bytes_t rest = buffer_bytes(&needs), need; bytes_split(&rest, ' ', &need);)
        pack_text(out, NULL, bytes_slice(need, strlen(NEED_LABEL), SIZE_MAX));
    pack_end(out);
    return 0;
}

void invocation_note_unplaced(const invocation_t *self, wire_t *reply)
{
    if (wire_bool(reply, "unplaced"))
        terminal_note("no worker that takes jobs matches --on %s, so this waits for one; `reflex "
                      "worker list` shows their labels",
                      self->options[OPTION_ON]);
}

int invocation_timeout(invocation_t *self, int64_t *ret_ms)
{
    static const real_range_t range = {0.001, 1e9, "a number of seconds, such as 5 or 0.5"};
    double seconds = 0;
    const char *text = self->options[OPTION_TIMEOUT];
    if (text && settings_parse_real("--timeout", text, &range, &seconds, &self->fault) < 0)
        return -EINVAL;
    *ret_ms = llround(seconds * 1000);
    return 0;
}
