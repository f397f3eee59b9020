/* `report`: fetches one of the fleet's ready-made reports, and prints it as a table, as CSV or as
 * JSON. */
#include <time.h>

#include "cli/command.h"
#include "cli/view/json.h"
#include "cli/view/table.h"
#include "cli/view/terminal.h"

#define DAY_S 86400
#define AGE_S_MAX ((double)50 * 365 * DAY_S)

static const option_t option_since = {
    "since", "WHEN", "an age such as 30m, 12h or 7d; or 2026-03-01 [09:30], in UTC"};
static const option_t option_csv = {"csv", NULL, "print CSV, for a spreadsheet"};

/* Returns the seconds of an age such as "12h", or -1 if the text is not an age. */
static int64_t read_age(const char *text)
{
    static const struct {
        const char *names;
        int seconds;
    } units[] = {
        {"s second seconds", 1}, {"m min minute minutes", 60}, {"h hour hours", 3600},
        {"d day days", DAY_S},   {"w week weeks", 7 * DAY_S},
    };
    char *unit;
    double count = strtod(text, &unit);
    for (size_t i = 0; unit != text && i < ARRAY_LEN(units); i++)
        if (bytes_has_word(bytes_of(units[i].names), bytes_of(unit + strspn(unit, " "))) &&
            count >= 0 && count * units[i].seconds <= AGE_S_MAX)
            return (int64_t)(count * units[i].seconds);
    return -1;
}

/* Returns the Unix time of a date, or -1 if the text is not a date. */
static int64_t read_date(const char *text)
{
    static const char *const formats[] = {"%Y-%m-%d",       "%Y-%m-%d %H:%M", "%Y-%m-%d %T",
                                          "%Y-%m-%dT%H:%M", "%Y-%m-%dT%T",    "%Y-%m-%dT%T%z"};
    for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
        struct tm time = {0};
        const char *end = strptime(text, formats[i], &time);
        struct tm given = time;
        int64_t seconds = timegm(&time) - given.tm_gmtoff;
        /* timegm() moves a day that does not exist, such as the 30th of February. */
        if (end && !*end && time.tm_mday == given.tm_mday)
            return seconds;
    }
    return -1;
}

static int pack_since(const char *text, packer_t *out, fault_t *fault)
{
    if (text && read_age(text) >= 0)
        pack_int(out, "last_s", read_age(text));
    else if (text && read_date(text) >= 0)
        pack_int(out, "since", read_date(text));
    else if (text)
        return fault_set(fault, -EINVAL,
                         "--since must be an age such as 30m, 12h or 7d, or a time in UTC such as "
                         "2026-03-01 or '2026-03-01 09:30', not '%s'",
                         text);
    return 0;
}

static void show(const invocation_t *invocation, wire_t *report)
{
    rows_t table = {.width = wire_count(report, "columns"), .height = wire_count(report, "rows")};
    CLEANUP(memory_free) bytes_t *columns = memory_new(table.width + 1, sizeof(*columns));
    CLEANUP(memory_free) wire_t **rows = memory_new(table.height + 1, sizeof(wire_t *));
    for (size_t i = 0; i < table.width; i++)
        columns[i] = wire_as_bytes(wire_item(report, "columns", i));
    for (size_t i = 0; i < table.height; i++)
        rows[i] = wire_item(report, "rows", i);
    table.columns = columns;
    table.rows = rows;

    if (invocation_option(invocation, &option_csv))
        table_print_csv(table);
    else if (invocation->json)
        for (size_t i = 0; i < table.height; i++)
            json_print_wire(rows[i]);
    else if (table.height > 0)
        table_print(table);
    else
        puts("There is nothing to report.");
    if (table.height == REPORT_ROWS_MAX)
        terminal_note("these are the first %d rows; schema `report` has all", REPORT_ROWS_MAX);
}

static int command_report(invocation_t *invocation)
{
    fault_t *fault = &invocation->fault;
    if (invocation->json && invocation_option(invocation, &option_csv))
        return fault_set(fault, -EINVAL, "give --csv or --json, not both");
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    if (pack_since(invocation_option(invocation, &option_since), &arguments, fault) < 0 ||
        invocation_call(invocation, OP_report_get, &arguments, &reply) < 0)
        return fault_code(fault);
    show(invocation, message_body(reply));
    return STATUS_OK;
}

COMMAND(report) = {
    .name = "report",
    .arguments = "[NAME]",
    .options = OPTIONS(&option_since, &option_csv),
    .summary = "Answer one of the usual questions",
    .help = "Without a NAME, lists the reports. Each has at most 1,000 rows; for other questions, "
            "query\n"
            "schema `report`.\n\n"
            "  reflex report slowest --since 7d\n"
            "  reflex report acceptance --csv > bots.csv\n",
    .position = 410,
    .run = command_report,
};
