#include "store/journal.h"

void journal_audit(db_t *db, audit_t entry)
{
    db_query(db, audit_add, value_id(entry.token_id), value_string(entry.action),
             value_id(entry.reflex_id), value_id(entry.version_id), value_id(entry.subject_id),
             value_text(entry.detail), value_id(entry.bot_id));
}

void journal_notify(db_t *db, const char *event, int64_t version_id, int64_t subject_id,
                    const char *predicate)
{
    db_query(db, notification_add, value_string(event), value_id(version_id), value_id(subject_id),
             value_string(predicate), VALUE_NULL);
}

void journal_notify_of_bot(db_t *db, const char *event, int64_t bot_id, int64_t subject_id,
                           const char *predicate)
{
    db_query(db, notification_add, value_string(event), VALUE_NULL, value_id(subject_id),
             value_string(predicate), value_number(bot_id));
}
