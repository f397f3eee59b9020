#include "scheduler/effects/notifier.h"

#include <pthread.h>

#include "base/log.h"
#include "base/mailbox.h"
#include "base/process.h"
#include "scheduler/effects/channel.h"
#include "store/journal.h"

#define LOOK_EVERY_MS 250
#define LOG_ONLY_EVERY_MS 1000
#define RETRY_MS_MIN 500
#define RETRY_MS_MAX ((int64_t)3600 * 1000)
#define ATTEMPTS_MAX 85
/* A remote that fails for less than this may only be restarting, and needs nobody. */
#define TROUBLE_PATIENCE_S 300

static const channel_t *const channels[] = {&channel_webhook, &channel_mail};

struct notifier {
    db_t *db;
    bool in_use[ARRAY_LEN(channels)];
    mailbox_t *stop; /* Closing this stops the thread. */
    pthread_t thread;
    bool started;
    int64_t remotes_at_ms; /* When to look for troubled remotes next. */
};

/* Every other notification comes of a change. This one comes of time that has passed. */
static void notice_troubled_remotes(notifier_t *self)
{
    db_t *db = self->db;
    if (clock_ms() < self->remotes_at_ms)
        return;
    self->remotes_at_ms = clock_ms() + db_settings(db)->lease_ms;
    fault_t unused; /* The scheduler's main thread reports an outage. */
    db_begin(db);
    ROWS_EACH (project,
               db_query(db, notification_troubled_projects, value_number(TROUBLE_PATIENCE_S)))
        journal_notify(
            db, "remote_troubled", 0, 0,
            db_format(db,
                      "project %.*s has work waiting for its remote: %.*s; see `reflex queue %.*s`",
                      ROW_FORMAT(project, "name"), ROW_FORMAT(project, "trouble"),
                      ROW_FORMAT(project, "name")));
    db_finish(db, 0, &unused);
}

/* Logs each new notification, and gives it a delivery on each channel that is in use. */
static void post_new(notifier_t *self)
{
    fault_t unused; /* The scheduler's main thread reports an outage. */
    array_t *names = db_array(self->db, TYPE_TEXT);
    for (size_t i = 0; i < ARRAY_LEN(channels); i++)
        if (self->in_use[i])
            array_add(names, value_string(channels[i]->name));
    ROWS_EACH (row, db_query(self->db, notification_post, value_array(names)))
        log_about((subject_t){row_number(row, "subject_id")}, "info", row_bytes(row, "event").data,
                  "%.*s", ROW_FORMAT(row, "message"));
    db_finish(self->db, 0, &unused);
}

static bool is_closed(void *mailbox)
{
    return mailbox_is_closed(mailbox);
}

/* Attempts the channel's next delivery, and returns whether one was due. Each statement commits
 * alone, so no lock is held while the receiver is called. */
static bool deliver_next(notifier_t *self, const channel_t *channel)
{
    fault_t why;
    value_t name = value_string(channel->name);
    row_t delivery = db_query(self->db, delivery_claim, name, value_number(3 * TRANSFER_MS_MAX));
    bool was_due = row_exists(delivery);
    if (was_due) {
        progress_t progress = {0};
        bool failed = channel->send(db_settings(self->db), delivery,
                                    &(stop_t){is_closed, self->stop}, &progress, &why) < 0;
        bool is_delivered = !failed || progress.is_complete;
        int64_t attempts = row_number(delivery, "attempts");
        int64_t pause_ms = MIN((int64_t)RETRY_MS_MIN << MIN(attempts - 1, 20), RETRY_MS_MAX);
        if (failed)
            log_warning("notification_failed",
                        "%s, notification %" PRId64 ", attempt %" PRId64 ": %s", channel->name,
                        row_number(delivery, "id"), attempts, why.message);
        db_query(self->db, delivery_finish, row_value(delivery, "id"), name,
                 value_string(failed ? why.message : NULL),
                 !is_delivered && attempts < ATTEMPTS_MAX ? value_number(pause_ms) : VALUE_NULL,
                 value_number(is_delivered), value_text(buffer_bytes(&progress.reached)));
        buffer_free(&progress.reached);
    }
    return db_finish(self->db, 0, &why) == 0 && was_due;
}

static void *run(void *argument)
{
    notifier_t *self = argument;
    while (!mailbox_is_closed(self->stop)) {
        notice_troubled_remotes(self);
        post_new(self);
        bool busy = false, has_channel = false;
        for (size_t i = 0; i < ARRAY_LEN(channels); i++) {
            has_channel |= self->in_use[i];
            busy |= self->in_use[i] && deliver_next(self, channels[i]);
        }
        if (!busy)
            mailbox_wait(self->stop, has_channel ? LOOK_EVERY_MS : LOG_ONLY_EVERY_MS);
    }
    return NULL;
}

int notifier_new(const settings_t *settings, notifier_t **ret_notifier, fault_t *fault)
{
    notifier_t *self = memory_new(1, sizeof(*self));
    self->stop = mailbox_new();
    int r = db_new(settings, &self->db, fault);
    for (size_t i = 0; r == 0 && i < ARRAY_LEN(channels); i++)
        r = channels[i]->check(settings, &self->in_use[i], fault);
    if (r < 0)
        notifier_destroy(&self);
    else
        *ret_notifier = self;
    return r;
}

int notifier_start(notifier_t *self, fault_t *fault)
{
    self->started = process_start_thread(&self->thread, run, self, fault) == 0;
    return self->started ? 0 : fault_code(fault);
}

void notifier_destroy(notifier_t **self_p)
{
    notifier_t *self = *self_p;
    if (!self)
        return;
    mailbox_close(self->stop);
    if (self->started)
        pthread_join(self->thread, NULL);
    db_destroy(&self->db);
    mailbox_destroy(&self->stop);
    memory_free(self_p);
}
