/* The handler of report.get, which answers the usual questions about a fleet's history. Each report
 * is a statement in sql/queries/report/, whose parameters are the time to begin at and the number
 * of rows. Reports run on the broker's slow thread. */
#include "broker/call.h"
#include "broker/reply.h"

static const struct {
    const char *name;
    statement_t statement;
    const char *summary;
} reports[] = {
    {"slowest", SQL_report_slowest, "The reflexes whose runs take longest"},
    {"flakiest", SQL_report_flakiest, "The versions that both pass and fail on the same inputs"},
    {"falling-trust", SQL_report_falling_trust, "The reflexes whose trust is below its peak"},
    {"promotion-failures", SQL_report_promotion_failures, "The stages at which promotions fail"},
    {"acceptance", SQL_report_acceptance, "Each bot's patches, by verdict"},
    {"queue-wait", SQL_report_queue_wait, "How long each token's jobs wait for a worker"},
    {"workers", SQL_report_workers, "How much each worker is used"},
};

static void list(packer_t *out)
{
    pack_strings(out, "columns", (char *[]){"name", "summary"}, 2);
    pack_array(out, "rows");
    for (size_t i = 0; i < ARRAY_LEN(reports); i++) {
        pack_map(out, NULL);
        pack_string(out, "name", reports[i].name);
        pack_string(out, "summary", reports[i].summary);
        pack_end(out);
    }
    pack_end(out);
}

static int no_such_report(bytes_t name, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t names = {0};
    for (size_t i = 0; i < ARRAY_LEN(reports); i++)
        buffer_join(&names, ", ", bytes_of(reports[i].name));
    return fault_set(fault, -ENOENT, "there is no report '%.*s'; there are %s", BYTES_FORMAT(name),
                     names.data);
}

static value_t optional_number(const call_t *call, const char *key)
{
    return wire_get(call->arguments, key) ? call_number(call, key) : VALUE_NULL;
}

static void run(call_t *call, statement_t statement)
{
    db_begin_scans(call->db, REPORT_MS_MAX);
    row_t period = db_query(call->db, report_since, optional_number(call, "since"),
                            optional_number(call, "last_s"));
    row_t rows = db_run(call->db, statement,
                        VALUES(row_value(period, "since"), value_number(REPORT_ROWS_MAX)));
    pack_array(&call->reply, "columns");
    for (int i = 0; i < PQnfields(rows.result); i++)
        pack_string(&call->reply, NULL, PQfname(rows.result, i));
    pack_end(&call->reply);
    reply_rows(&call->reply, "rows", rows);
}

int op_report_get(call_t *call)
{
    bytes_t name = wire_bytes(call->arguments, "name");
    if (!name.data) {
        list(&call->reply);
        return 0;
    }
    for (size_t i = 0; i < ARRAY_LEN(reports); i++) {
        if (name.size == strlen(reports[i].name) &&
            strncasecmp(name.data, reports[i].name, name.size) == 0) {
            run(call, reports[i].statement);
            return 0;
        }
    }
    return no_such_report(name, &call->fault);
}
