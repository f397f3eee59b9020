#include "scheduler/flow_pool.h"

#include "base/log.h"
#include "base/process.h"
#include "flows/engine.h"

#define THREADS 8

typedef struct {
    flow_pool_t *pool;
    db_t *db;
    pthread_t thread;
    pthread_cond_t wake;
    bool is_idle;
} stepper_t;

struct flow_pool {
    pthread_mutex_t mutex; /* It guards all the rest but `thread_count`, and each `is_idle`. */
    bool is_stopping, must_look, is_looking;
    int64_t *due; /* The flows that the last look found. Those before `taken` have a thread. */
    size_t due_count, taken;
    fault_t logged; /* The last failure, which is not logged twice in a row. */
    stepper_t steppers[THREADS];
    size_t thread_count;
};

/* The first idle thread is always preferred. A thread connects only when it first gets work, so a
 * quiet fleet keeps one or two connections, whose statements are prepared already. */
static void wake_one(flow_pool_t *self)
{
    for (stepper_t *stepper = self->steppers; stepper < self->steppers + THREADS; stepper++) {
        if (stepper->is_idle) {
            stepper->is_idle = false;
            pthread_cond_signal(&stepper->wake);
            return;
        }
    }
}

/* The main thread reports an outage of the database. */
static void note_failure(flow_pool_t *self, int status, const fault_t *fault)
{
    if (status >= 0 || status == -ENOTCONN || string_is(fault->message, self->logged.message))
        return;
    self->logged = *fault;
    log_warning("step_failed", "%s", fault->message);
}

/* This and take_step() are called with the mutex held, and release it while they work. */
static void look(stepper_t *self)
{
    flow_pool_t *pool = self->pool;
    pool->must_look = false;
    pool->is_looking = true;
    pthread_mutex_unlock(&pool->mutex);
    row_t due = db_query(self->db, flow_due);
    size_t count = rows_count(due);
    int64_t *ids = memory_new(count, sizeof(*ids));
    ROWS_EACH (row, due)
        ids[row.index] = row_number(row, "id");
    fault_t fault;
    int r = db_finish(self->db, 0, &fault);
    pthread_mutex_lock(&pool->mutex);
    note_failure(pool, r, &fault);
    free(pool->due);
    pool->due = ids;
    pool->due_count = count;
    pool->taken = 0;
    pool->is_looking = false;
}

static void take_step(stepper_t *self)
{
    flow_pool_t *pool = self->pool;
    int64_t id = pool->due[pool->taken++];
    if (pool->taken < pool->due_count || pool->must_look)
        wake_one(pool);
    pthread_mutex_unlock(&pool->mutex);
    fault_t fault;
    int r = engine_advance(self->db, id, &fault);
    pthread_mutex_lock(&pool->mutex);
    note_failure(pool, r, &fault);
    if (r == -ENOTCONN) /* The next nudge starts afresh. */
        pool->taken = pool->due_count;
}

static void *run(void *argument)
{
    stepper_t *self = argument;
    flow_pool_t *pool = self->pool;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->is_stopping) {
        if (pool->taken < pool->due_count) {
            take_step(self);
        } else if (pool->must_look && !pool->is_looking) {
            look(self);
        } else {
            self->is_idle = true;
            pthread_cond_wait(&self->wake, &pool->mutex);
            self->is_idle = false;
        }
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

int flow_pool_start(const settings_t *settings, flow_pool_t **ret_pool, fault_t *fault)
{
    flow_pool_t *self = memory_new(1, sizeof(*self));
    pthread_mutex_init(&self->mutex, NULL);
    for (; self->thread_count < THREADS; self->thread_count++) {
        stepper_t *stepper = &self->steppers[self->thread_count];
        stepper->pool = self;
        pthread_cond_init(&stepper->wake, NULL);
        if (db_new(settings, &stepper->db, fault) < 0 ||
            process_start_thread(&stepper->thread, run, stepper, fault) < 0) {
            db_destroy(&stepper->db);
            flow_pool_destroy(&self);
            return fault_code(fault);
        }
    }
    *ret_pool = self;
    return 0;
}

void flow_pool_destroy(flow_pool_t **self_p)
{
    flow_pool_t *self = *self_p;
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->is_stopping = true;
    for (size_t i = 0; i < self->thread_count; i++)
        wake_one(self);
    pthread_mutex_unlock(&self->mutex);
    for (size_t i = 0; i < self->thread_count; i++) {
        pthread_join(self->steppers[i].thread, NULL);
        pthread_cond_destroy(&self->steppers[i].wake);
        db_destroy(&self->steppers[i].db);
    }
    pthread_mutex_destroy(&self->mutex);
    free(self->due);
    memory_free(self_p);
}

void flow_pool_nudge(flow_pool_t *self)
{
    pthread_mutex_lock(&self->mutex);
    self->must_look = true;
    if (!self->is_looking) /* Otherwise that thread sees to it when it is done. */
        wake_one(self);
    pthread_mutex_unlock(&self->mutex);
}
