#include "scheduler/landing/claim.h"

#include "store/chunk.h"

db_t *claim_read(const claim_t *self)
{
    return connections_borrow(self->connections);
}

int claim_finish(const claim_t *self, db_t *db, fault_t *fault)
{
    return connections_finish(self->connections, db, 0, fault);
}

db_t *claim_begin(const claim_t *self)
{
    db_t *db = connections_borrow(self->connections);
    db_begin(db);
    return db;
}

/* The check comes last, since the lander's row is the last in the order of locks. */
int claim_commit(const claim_t *self, db_t *db, int status, fault_t *fault)
{
    bool is_lost =
        status >= 0 && !row_exists(db_query(db, lander_fence, value_number(self->project_id),
                                            value_number(self->number)));
    if (is_lost)
        status = fault_set(fault, -ECANCELED, "the lander's claim is over");
    int r = connections_finish(self->connections, db, status, fault);
    if (r == -ECANCELED)
        mailbox_close(self->wakes);
    return r;
}

static int put_chunk(void *self, bytes_t chunk, fault_t *fault)
{
    db_t *db = claim_read(self);
    db_query(db, chunk_put, value_binary(chunk));
    return claim_finish(self, db, fault);
}

static int get_chunk(void *context, bytes_t hash, buffer_t *out, fault_t *fault)
{
    const claim_t *self = context;
    db_t *db = claim_read(self);
    int r = chunk_fetch(db, hash, VALUE_NULL, out, fault);
    return connections_finish(self->connections, db, r, fault);
}

chunk_store_t claim_chunk_store(claim_t *self)
{
    return (chunk_store_t){put_chunk, get_chunk, self};
}

/* If this fails, the claim lapses by itself. */
void claim_abandon(const claim_t *self)
{
    db_t *db = connections_borrow(self->connections);
    db_query(db, lander_release, value_number(self->project_id), value_number(self->number),
             VALUE_NULL);
    db_news(db)->flows++;
    claim_finish(self, db, &(fault_t){0});
}

int claim_release(const claim_t *self, int64_t wakes, fault_t *fault)
{
    db_t *db = claim_begin(self);
    bool is_released = row_exists(db_query(db, lander_release, value_number(self->project_id),
                                           value_number(self->number), value_number(wakes)));
    return claim_commit(self, db, 0, fault) < 0 ? fault_code(fault) : is_released;
}
