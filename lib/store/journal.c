#include "store/journal.h"

void journal_audit(db_t *db, audit_t entry)
{
    db_query(db, audit_add, value_id(entry.token_id), value_string(entry.action),
             value_id(entry.reflex_id), value_id(entry.version_id), value_id(entry.subject_id),
             value_text(entry.detail), value_id(entry.bot_id));
}

static void notify(db_t *db, const char *event, int64_t version_id, int64_t bot_id,
                   int64_t subject_id, const char *predicate)
{
    if (!settings_mute_event(db_settings(db), event))
        db_query(db, notification_add, value_string(event), value_id(version_id),
                 value_id(subject_id), value_string(predicate), value_id(bot_id));
}

void journal_notify(db_t *db, const char *event, int64_t version_id, int64_t subject_id,
                    const char *predicate)
{
    notify(db, event, version_id, 0, subject_id, predicate);
}

void journal_notify_of_bot(db_t *db, const char *event, int64_t bot_id, int64_t subject_id,
                           const char *predicate)
{
    notify(db, event, 0, bot_id, subject_id, predicate);
}
