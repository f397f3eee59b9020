#include "scheduler/effects/question_pool.h"

#include "base/log.h"
#include "base/mailbox.h"
#include "base/process.h"
#include "model/model.h"
#include "store/question.h"

#define THREADS 4
#define IDLE_WAIT_MS 60000
#define RENEW_EVERY_MS ((int64_t)1000)

typedef struct {
    question_pool_t *pool;
    db_t *db;
    pthread_t id;
    int64_t question_id, renew_at_ms;
    bool is_unwanted;
} question_thread_t;

struct question_pool {
    mailbox_t *nudges; /* Closing this stops the threads. */
    question_thread_t threads[THREADS];
    size_t count;
};

static int64_t claim_ms(db_t *db)
{
    return db_settings(db)->lease_ms + 2 * RENEW_EVERY_MS;
}

/* The model's client calls this while it waits. It renews the claim on the question, and returns
 * true if the answer is no longer wanted. */
static bool renew_or_give_up(void *context)
{
    question_thread_t *self = context;
    if (clock_ms() >= self->renew_at_ms) {
        bool is_open = row_exists(db_query(self->db, question_keep, value_number(self->question_id),
                                           value_number(claim_ms(self->db))));
        self->is_unwanted |= db_finish(self->db, 0, &(fault_t){0}) == 0 && !is_open;
        self->renew_at_ms = clock_ms() + RENEW_EVERY_MS;
    }
    return self->is_unwanted || mailbox_is_closed(self->pool->nudges);
}

/* If the answer cannot be stored, the claim lapses and the question is asked again. */
static void ask(question_thread_t *self, int64_t subject_id, bytes_t prompt)
{
    db_t *db = self->db;
    const settings_t *settings = db_settings(db);
    CLEANUP(model_answer_free) model_answer_t answer = {0};
    fault_t why;
    int r = model_ask(settings, &(model_question_t){prompt}, &(stop_t){renew_or_give_up, self},
                      &answer, &why);
    if (r == -EMSGSIZE)
        r = fault_set(&why, r, "the model's answer was cut off; raise its server's limit");
    db_begin(db);
    if (r == -EINTR) {
        db_query(db, question_keep, value_number(self->question_id), value_number(0));
    } else {
        if (r < 0)
            log_about((subject_t){subject_id}, "warning", "model_failed", "%s", why.message);
        db_query(db, question_finish, value_number(self->question_id),
                 value_string(settings->llm_model),
                 value_text(r == 0 ? buffer_bytes(&answer.text) : BYTES_NONE),
                 value_string(r == 0 ? NULL : why.message), value_number(answer.tokens));
        news_add_job(db_news(db), self->question_id);
    }
    db_news(db)->flows++;
    db_finish(db, 0, &why);
}

static void *run(void *argument)
{
    question_thread_t *self = argument;
    while (!mailbox_is_closed(self->pool->nudges)) {
        if (!mailbox_wait(self->pool->nudges, IDLE_WAIT_MS))
            continue;
        row_t claimed = db_query(self->db, question_claim, value_number(claim_ms(self->db)));
        CLEANUP(buffer_free) buffer_t prompt = {0};
        buffer_set(&prompt, row_bytes(claimed, "prompt"));
        int64_t subject_id = row_number(claimed, "subject_id");
        self->question_id = row_number(claimed, "id");
        self->renew_at_ms = clock_ms() + RENEW_EVERY_MS;
        self->is_unwanted = false;
        if (db_finish(self->db, 0, &(fault_t){0}) < 0 || !self->question_id)
            continue; /* The scheduler's main thread reports an outage. */
        question_pool_nudge(self->pool);
        ask(self, subject_id, buffer_bytes(&prompt));
    }
    return NULL;
}

int question_pool_start(const settings_t *settings, question_pool_t **ret_pool, fault_t *fault)
{
    question_pool_t *self = memory_new(1, sizeof(*self));
    self->nudges = mailbox_new();
    for (; settings->llm_url && self->count < THREADS; self->count++) {
        question_thread_t *thread = &self->threads[self->count];
        thread->pool = self;
        if (db_new(settings, &thread->db, fault) < 0 ||
            process_start_thread(&thread->id, run, thread, fault) < 0) {
            db_destroy(&thread->db);
            question_pool_destroy(&self);
            return fault_code(fault);
        }
    }
    *ret_pool = self;
    return 0;
}

void question_pool_destroy(question_pool_t **self_p)
{
    question_pool_t *self = *self_p;
    if (!self)
        return;
    mailbox_close(self->nudges);
    for (size_t i = 0; i < self->count; i++) {
        pthread_join(self->threads[i].id, NULL);
        db_destroy(&self->threads[i].db);
    }
    mailbox_destroy(&self->nudges);
    memory_free(self_p);
}

/* One nudge in the mailbox is enough, since a thread that finds a question nudges the next. */
void question_pool_nudge(question_pool_t *self)
{
    mailbox_withdraw(self->nudges, self);
    mailbox_put(self->nudges, self);
}

int question_pool_expire(db_t *db, fault_t *fault)
{
    ROWS_EACH (row, db_query(db, question_expire, value_string(QUESTION_OVERDUE)))
        news_add_job(db_news(db), row_number(row, "id"));
    return db_finish(db, 0, fault);
}
