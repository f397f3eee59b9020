#include "store/quarantine.h"

#include "store/journal.h"

bool quarantine_version(db_t *db, int64_t version_id, int64_t token_id, bytes_t reason)
{
    if (!row_exists(db_query(db, version_quarantine, value_number(version_id), value_text(reason))))
        return false;
    db_news(db)->catalog++;
    journal_audit(db, (audit_t){token_id, "quarantine", version_id, .detail = reason});
    journal_notify(db, "quarantined", version_id, 0,
                   db_format(db, "is quarantined: %.*s", BYTES_FORMAT(reason)));
    return true;
}
