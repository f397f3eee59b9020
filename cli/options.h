/* What an option is, and the options that commands in several files share. An option that one file
 * alone uses is declared in that file, in the same way.
 *
 * An option is known by its name. So a command that needs other words in its help may declare an
 * option of its own with a shared name, and the shared code still finds the value. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;  /* without its dashes */
    const char *value; /* what the help calls its value, or NULL for a flag */
    const char *help;
    bool repeats; /* whether it may be given more than once */
} option_t;

static const option_t option_input = {
    "input", "JSON", "an object of keyword arguments, or an array of positional ones"};
static const option_t option_env = {"env", "ENV", "bring environments/ENV/", .repeats = true};
static const option_t option_timeout = {"timeout", "S",
                                        "the time limit in seconds, in place of the usual one"};
static const option_t option_no_wait = {"no-wait", NULL,
                                        "print the ids and return; the runs go on"};
static const option_t option_key = {"key", "K",
                                    "submitting with the same key again returns the first runs"};
static const option_t option_junit = {"junit", "FILE", "also write the results as JUnit XML"};
static const option_t option_wait = {"wait", NULL,
                                     "wait for those that have not finished, even for a person"};
static const option_t option_class = {
    "class", "C", "trusted, restricted or admin-only, in place of the file's own"};
static const option_t option_reason = {"reason", "TEXT", "why, for the record"};
static const option_t option_scrutiny = {
    "scrutiny", "LEVEL", "standard or strict, to ask for more evidence than is required"};
static const option_t option_must_pass = {
    "must-pass", "TEST", "a test, a class or a file of tests that must pass", .repeats = true};
static const option_t option_slots = {"slots", "N",
                                      "how many runs at once (default: one for each core)"};
static const option_t option_repo = {"repo", "DIR",
                                     "a git repository or a plain folder (default: this one)"};
static const option_t option_base = {"base", "REV", "the revision to patch (default: HEAD)"};
static const option_t option_head = {"head", "REV",
                                     "in place of FILE: the patch from --base to this"};
static const option_t option_memory = {"memory", "MB", "the limit on memory and files, in MiB"};
static const option_t option_setenv = {
    "setenv", "K=V", "a variable for the command; K alone passes on yours", .repeats = true};
static const option_t option_on = {
    "on", "LABEL", "only on a worker that has this label, or all of these", .repeats = true};
static const option_t option_label = {
    "label", "LABEL", "for the worker, which --on can then ask for", .repeats = true};
static const option_t option_json = {"json", NULL, "print one JSON object a line, for scripts"};
static const option_t option_help = {"help", NULL, "show this"};
