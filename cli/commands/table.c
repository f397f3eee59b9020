/* Every command, in the order of the help. */
#include "cli/command.h"

#define WITH(option) (1U << OPTION_##option)

#define ABOUT_REFLEX \
    "REFLEX is a name, NAME.py, NAME@VERSION, a path, or a folder of reflexes. Ctrl-C cancels\n" \
    "what has not finished.\n\n"

const command_t commands[] = {
    {"init", command_init, "", 0, "Make this folder a workspace, with an example and its test",
     "Files that exist are left as they are.\n\n"
     "  mkdir my-reflexes && cd my-reflexes && reflex init\n"},
    {"sandbox run", command_run, "REFLEX...",
     WITH(INPUT) | WITH(INPUTS) | WITH(TIMEOUT) | WITH(NO_WAIT) | WITH(KEY),
     "Run reflexes, each in a fresh isolated process",
     ABOUT_REFLEX "  reflex sandbox run summarize_invoice --input '{\"amounts\": [40, 60]}'\n"
                  "  reflex sandbox run summarize_invoice --inputs invoices.jsonl --json\n"
                  "  reflex sandbox run answers/ --timeout 3\n"},
    {"sandbox test", command_test, "REFLEX...", WITH(JUNIT) | WITH(TIMEOUT),
     "Run each reflex's tests/reflex/NAME_tests.py under pytest, isolated",
     ABOUT_REFLEX "  reflex sandbox test summarize_invoice\n"
                  "  reflex sandbox test reflexes/sandbox --junit report.xml\n"},
    {"result", command_result, "ID...", WITH(WAIT) | WITH(FILES),
     "Show runs, and fetch their files",
     "  reflex result 12 13 --wait\n"
     "  reflex result 12 --files out/\n"},
    {"logs", command_logs, "ID", WITH(FOLLOW), "Print what a run printed",
     "Each stream goes to the same stream here.\n\n"
     "  reflex logs 12 --follow\n"},
    {"cancel", command_cancel, "ID...", 0, "Stop runs; that costs them no trust",
     "  reflex cancel 12\n"},
    {"list", command_list, "", 0, "List the reflexes, the most trusted first", "  reflex list\n"},
    {"show", command_show, "NAME", 0, "Describe a reflex's newest version, or NAME@VERSION",
     "  reflex show summarize_invoice\n"},
    {"metrics", command_metrics, "NAME", 0, "Show a reflex's counts, percentiles and trend",
     "Percentiles are of the latest 1,000 runs. NAME@VERSION shows one version's.\n\n"
     "  reflex metrics summarize_invoice\n"},
    {"rate", command_rate, "NAME", 0, "Vouch for a version: +5 trust, once for each person",
     "  reflex rate summarize_invoice\n"},
    {"quarantine", command_quarantine, "NAME", WITH(REASON), "Refuse new runs of a version",
     "  reflex quarantine summarize_invoice --reason 'rounds the wrong way'\n"},
    {"release", command_release, "NAME", 0, "Let a quarantined version run again",
     "  reflex release summarize_invoice@0.1.0\n"},
    {"up", command_up, "", WITH(SLOTS), "Start this folder's fleet, with a private PostgreSQL",
     "Other commands do this by themselves when they need to. Settings are read from the\n"
     "environment now, and hold until `reflex down`.\n\n"
     "  reflex up --slots 4\n"
     "  REFLEX_DATABASE_URL=postgresql://db.internal/reflex reflex up\n"},
    {"down", command_down, "", 0, "Stop this folder's fleet",
     "Unfinished runs stay queued, and start again when the fleet does.\n\n"
     "  reflex down\n"},
    {"status", command_status, "", 0, "Show the fleet's processes, workers and queue",
     "  reflex status\n"
     "  psql \"$(reflex status --json | jq -r .database_url)\"\n"},
    {"doctor", command_doctor, "", 0,
     "Say which isolation this host gives, and how to get the rest", "  reflex doctor\n"},
    {0},
};
