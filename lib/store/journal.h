/* Writes the two records of what has happened in a fleet: the audit record, and the outbox of
 * notifications, which the scheduler's notifier delivers. An entry is written in the unit of the
 * change that it tells of, so the two commit together. */
#pragma once
#include "store/db.h"

/* In an entry, an id of 0 means none. */
typedef struct {
    int64_t token_id; /* who decided, or 0 if the fleet did */
    const char *action;
    int64_t version_id;
    int64_t subject_id; /* a promotion, a run or a patch */
    bytes_t detail;
    int64_t reflex_id; /* for an entry that has no version */
    int64_t bot_id;
} audit_t;

void journal_audit(db_t *db, audit_t entry);

/* Notifies the admin. The message is the reflex's name and version followed by `predicate`, such as
 * "is quarantined". With no version, `predicate` is the whole message. A frequent event costs no
 * statement unless REFLEX_NOTIFY_EVENTS names it. */
void journal_notify(db_t *db, const char *event, int64_t version_id, int64_t subject_id,
                    const char *predicate);
/* Notifies the admin about a bot. The message is the bot's name followed by `predicate`. */
void journal_notify_of_bot(db_t *db, const char *event, int64_t bot_id, int64_t subject_id,
                           const char *predicate);
