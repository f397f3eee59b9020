/* reflex.*: reading the catalog, and a person's acts on it. */
#include "broker/call.h"
#include "broker/reply.h"
#include "store/catalog.h"
#include "store/ledger.h"

#define PERCENTILE_RUNS 1000
#define TREND_RUNS 50

int op_reflex_list(call_t *call)
{
    reply_rows(&call->reply, "reflexes",
               db_query(call->db, reflex_list, value_text(wire_bytes(call->arguments, "after")),
                        value_number(LIST_ROWS_MAX)));
    return 0;
}

static int find(call_t *call, row_t *ret_version)
{
    bytes_t name = wire_bytes(call->arguments, "name"),
            label = wire_bytes(call->arguments, "version");
    bytes_t hash = wire_bytes(call->arguments, "source_hash");
    if (!label.data && hash.data)
        label = row_bytes(db_query(call->db, version_label, value_text(name), value_binary(hash)),
                          "label");
    return catalog_find(call->db, name, label, ret_version, &call->fault);
}

static int show(call_t *call, row_t version)
{
    reply_columns(&call->reply, db_query(call->db, version_show, row_value(version, "id")));
    return 0;
}

int op_reflex_show(call_t *call)
{
    row_t version;
    int r = find(call, &version);
    return r < 0 ? r : show(call, version);
}

int op_reflex_metrics(call_t *call)
{
    row_t version;
    int r = find(call, &version);
    if (r < 0)
        return r;
    packer_t *out = &call->reply;
    value_t reflex = row_value(version, "reflex_id");
    value_t label = wire_get(call->arguments, "version") ? row_value(version, "label") : VALUE_NULL;
    pack_text(out, "name", wire_bytes(call->arguments, "name"));
    pack_text(out, "version", label.bytes);
    pack_int(out, "trust",
             row_number(db_query(call->db, version_show, row_value(version, "id")), "trust"));

    int64_t runs = 0;
    pack_map(out, "outcomes");
    ROWS_EACH (row, db_query(call->db, metrics_outcomes, reflex, label)) {
        pack_int(out, row_bytes(row, "outcome").data, row_number(row, "count"));
        runs += row_number(row, "count");
    }
    pack_end(out);
    pack_int(out, "runs", runs);

    ROWS_EACH (row, db_query(call->db, metrics_percentiles, reflex, label,
                             value_number(PERCENTILE_RUNS))) {
        pack_map(out, row_bytes(row, "measure").data);
        reply_columns(out, row);
        pack_end(out);
    }
    reply_rows(out, "recent",
               db_query(call->db, metrics_recent, reflex, label, value_number(TREND_RUNS)));
    return 0;
}

/* Each act answers as reflex.show does, and says whether it changed anything. */
static int show_after(call_t *call, row_t version, bool changed)
{
    pack_bool(&call->reply, "changed", changed);
    return show(call, version);
}

int op_reflex_rate(call_t *call)
{
    row_t version;
    int r = find(call, &version);
    if (r < 0)
        return r;
    return show_after(call, version,
                      ledger_rate(call->db, row_number(version, "id"), call->token_id));
}

int op_reflex_quarantine(call_t *call)
{
    row_t version;
    int r = find(call, &version);
    if (r < 0)
        return r;
    bytes_t reason = wire_bytes(call->arguments, "reason");
    row_t changed = db_query(call->db, version_quarantine, row_value(version, "id"),
                             value_text(reason.size > 0 ? reason : bytes_of("by hand")));
    return show_after(call, version, row_exists(changed));
}

int op_reflex_release(call_t *call)
{
    row_t version;
    int r = find(call, &version);
    if (r < 0)
        return r;
    row_t changed = db_query(call->db, version_release, row_value(version, "id"));
    return show_after(call, version, row_exists(changed));
}
