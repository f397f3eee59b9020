#include "scheduler/landing/connections.h"

#include <pthread.h>

#define CONNECTIONS 4

/* The free connections are a stack. Each connects only when it is first used, so a quiet fleet
 * keeps one, whose statements are prepared already. */
struct connections {
    pthread_mutex_t mutex;
    pthread_cond_t returned;
    db_t *free[CONNECTIONS];
    size_t free_count;
};

int connections_new(const settings_t *settings, connections_t **ret_connections, fault_t *fault)
{
    connections_t *self = memory_new(1, sizeof(*self));
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->returned, NULL);
    for (; self->free_count < CONNECTIONS; self->free_count++) {
        if (db_new(settings, &self->free[self->free_count], fault) < 0) {
            connections_destroy(&self);
            return fault_code(fault);
        }
    }
    *ret_connections = self;
    return 0;
}

void connections_destroy(connections_t **self_p)
{
    connections_t *self = *self_p;
    if (!self)
        return;
    for (size_t i = 0; i < self->free_count; i++)
        db_destroy(&self->free[i]);
    pthread_cond_destroy(&self->returned);
    pthread_mutex_destroy(&self->mutex);
    memory_free(self_p);
}

db_t *connections_borrow(connections_t *self)
{
    pthread_mutex_lock(&self->mutex);
    while (self->free_count == 0)
        pthread_cond_wait(&self->returned, &self->mutex);
    db_t *db = self->free[--self->free_count];
    pthread_mutex_unlock(&self->mutex);
    return db;
}

int connections_finish(connections_t *self, db_t *db, int status, fault_t *fault)
{
    int r = db_finish(db, status, fault);
    pthread_mutex_lock(&self->mutex);
    self->free[self->free_count++] = db;
    pthread_cond_signal(&self->returned);
    pthread_mutex_unlock(&self->mutex);
    return db_may_pass(r) ? (fault->code = -EAGAIN) : r;
}
