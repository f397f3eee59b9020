#include "cli/command.h"

/* The linker defines these two symbols around any section whose name is a C identifier. */
extern const command_t *const commands_begin[] __asm__("__start_reflex_commands");
extern const command_t *const commands_end[] __asm__("__stop_reflex_commands");

const option_t *const *command_options(const command_t *self)
{
    static const option_t *const common[] = {&option_json, &option_help, NULL};
    return self->options ? self->options : common;
}

const char *command_arguments(const command_t *self)
{
    return self->arguments ? self->arguments : "";
}

bool command_is_in_group(const command_t *self, const char *group)
{
    return strncmp(self->name, group, strlen(group)) == 0 && self->name[strlen(group)] == ' ';
}

const command_t *commands_find(const char *name)
{
    for (const command_t *const *each = commands_begin; each < commands_end; each++)
        if (string_is((*each)->name, name))
            return *each;
    return NULL;
}

bool commands_have_group(const char *group)
{
    for (const command_t *const *each = commands_begin; each < commands_end; each++)
        if (command_is_in_group(*each, group))
            return true;
    return false;
}

static int by_position(const void *first, const void *second)
{
    const command_t *a = *(const command_t *const *)first, *b = *(const command_t *const *)second;
    return a->position != b->position ? a->position - b->position : strcmp(a->name, b->name);
}

const command_t **commands_sorted(void)
{
    size_t count = commands_end - commands_begin;
    const command_t **sorted = memory_new(count + 1, sizeof(*sorted));
    memcpy(sorted, commands_begin, count * sizeof(*sorted));
    qsort(sorted, count, sizeof(*sorted), by_position);
    return sorted;
}
