/* The audit record and the outbox. An entry commits with what it tells of. */
#pragma once
#include "store/db.h"

/* An id of 0 is none. */
typedef struct {
    int64_t token_id; /* who decided; none for the fleet */
    const char *action;
    int64_t version_id;
    int64_t subject_id; /* a promotion, a run or a patch */
    bytes_t detail;
    int64_t reflex_id; /* where there is no version */
    int64_t bot_id;
} audit_t;

void journal_audit(db_t *db, audit_t entry);

/* For the admin. `predicate` goes on from "NAME VERSION "; with no version it is the whole. */
void journal_notify(db_t *db, const char *event, int64_t version_id, int64_t subject_id,
                    const char *predicate);
/* The same of a bot, going on from "BOT ". */
void journal_notify_of_bot(db_t *db, const char *event, int64_t bot_id, int64_t subject_id,
                           const char *predicate);
