#include "cli/local/scope.h"

#include <sodium.h>

#include "base/cgroups.h"
#include "base/file.h"

#define OPTIONS_MAX 9

/* These lead systemd-run to the user's own systemd. */
static const char *const bus_variables[] = {"XDG_RUNTIME_DIR=", "DBUS_SESSION_BUS_ADDRESS="};

static size_t count_of(char *const *list)
{
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

/* Root needs no scope under version 1, where it may make cgroups anywhere. */
static bool is_wanted(const settings_t *settings)
{
    CLEANUP(memory_free) char *own = NULL;
    return (!settings->cgroup || strcasecmp(settings->cgroup, "auto") == 0) &&
           (geteuid() != 0 || cgroups_find_own(&own, &(fault_t){0}) == 2);
}

static char *find_systemd_run(void)
{
    for (bytes_t rest = bytes_of(getenv("PATH")), folder; bytes_split(&rest, ':', &folder);) {
        char *path = string_format("%.*s/systemd-run", BYTES_FORMAT(folder));
        if (path[0] == '/' && access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

static void set_environment(scope_t *self, char *const *given)
{
    size_t count = count_of(given);
    self->environment = memory_new(count + count_of(environ) + 1, sizeof(char *));
    memcpy(self->environment, given, count * sizeof(char *));
    for (char **assignment = environ; *assignment; assignment++)
        for (size_t i = 0; i < ARRAY_LEN(bus_variables); i++)
            if (strncmp(*assignment, bus_variables[i], strlen(bus_variables[i])) == 0)
                self->environment[count++] = *assignment;
}

/* Each call names a new scope, since systemd removes the last one only some time after it is empty.
 */
static void set_arguments(scope_t *self, char *const *command)
{
    free(self->unit);
    free(self->arguments);
    self->unit = string_format("--unit=" CGROUP_SCOPE_PREFIX "%08x%08x", randombytes_random(),
                               randombytes_random());
    char **next = self->arguments = memory_new(OPTIONS_MAX + count_of(command) + 1, sizeof(char *));
    *next++ = self->program;
    *next++ = geteuid() == 0 ? "--system" : "--user";
    *next++ = "--scope";
    *next++ = "--quiet";
    *next++ = "--collect";
    *next++ = "--no-ask-password";
    *next++ = "--property=Delegate=yes";
    *next++ = self->unit;
    *next++ = "--";
    memcpy(next, command, count_of(command) * sizeof(char *));
}

/* Whether systemd-run can start the child's program in a scope. It tries that with --version. */
static bool is_offered(scope_t *self, const child_t *child)
{
    CLEANUP(buffer_free) buffer_t said = {0};
    set_arguments(self, (char *[]){child->arguments[0], "--version", NULL});
    return child_run(&(child_t){self->arguments, self->environment}, &said, &(fault_t){0}) == 0;
}

void scope_wrap(scope_t *self, const settings_t *settings, child_t *child)
{
    if (!is_wanted(settings) || !(self->program = find_systemd_run()))
        return;
    set_environment(self, child->environment);
    if (!is_offered(self, child))
        return;
    set_arguments(self, child->arguments);
    child->arguments = self->arguments;
    child->environment = self->environment;
}

void scope_free(scope_t *self)
{
    memory_free(&self->program);
    memory_free(&self->unit);
    memory_free(&self->arguments);
    memory_free(&self->environment);
}
