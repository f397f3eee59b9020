/* How a command is declared, and how the declarations are found.
 *
 * Each file under commands/ declares its commands with COMMAND(), each below its function. The
 * linker gathers the declarations into one array, so no other file has to list them. dispatch.c
 * reads that array to run a command, and help.c reads it to describe them all. */
#pragma once
#include "cli/invocation.h"

typedef struct {
    const char *name; /* one to three words */
    /* A word for each argument, where "[X]" may be left out and "X..." may be repeated. */
    const char *arguments;
    /* If set, this is the refusal of an argument too many, which may be secret and is not shown. */
    const char *surplus_refusal;
    const option_t *const *options; /* from OPTIONS(), in the order of the help */
    const char *summary;
    const char *help; /* follows the options in the help, and ends with examples */
    /* The help lists commands by this number. The numbers have gaps, so that a new command can go
     * between two others. */
    int position;
    /* Whether the arguments are another program's command line. The first of them then ends the
     * options, the exit status is that program's, and a fault of ours is STATUS_OWN_FAULT. */
    bool passes_on_status;
    /* Returns an exit status, or a negative code with the invocation's fault filled. */
    int (*run)(invocation_t *invocation);
} command_t;

/* Used as `COMMAND(box_kill) = {.name = "box kill", ...};`. It defines the command, and puts a
 * pointer to it in the section that command.c reads. */
#define COMMAND(id) \
    static const command_t id##_command; \
    __attribute__((used, section("reflex_commands"))) static const command_t *const id##_entry = \
        &id##_command; \
    static const command_t id##_command

/* Every command takes --json and --help, besides the options that it names. */
#define OPTIONS(...) ((const option_t *const[]){__VA_ARGS__, &option_json, &option_help, NULL})

/* Returns the command's options, --json and --help among them. A NULL follows the last. */
const option_t *const *command_options(const command_t *self);
/* Returns the command's `arguments`, or "" if it takes none. */
const char *command_arguments(const command_t *self);
/* Whether the command's name begins with the words `group`, as "box file read" does with "box". */
bool command_is_in_group(const command_t *self, const char *group);

/* Returns the command with exactly this name, or NULL. */
const command_t *commands_find(const char *name);
/* Whether any command is in this group. A group may also be a command itself, as "ci" is. */
bool commands_have_group(const char *group);
/* Returns all the commands in the order of the help, with a NULL after the last. The caller frees
 * the array. */
const command_t **commands_sorted(void);
