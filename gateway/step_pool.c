#include "gateway/step_pool.h"

#include <sys/eventfd.h>

#include "base/file.h"
#include "base/process.h"

#define THREADS 4
#define IDLE_WAIT_MS 60000
#define PATIENCE_MS 3000

typedef struct {
    step_pool_t *step_pool;
    client_t *client;
    pthread_t thread;
} step_thread_t;

struct step_pool {
    mailbox_t *exchanges, *finished;
    int stop_fd;
    step_thread_t threads[THREADS];
    size_t count;
};

/* Tells the client where the request's chunks are. The large values of a call to a box or a
 * service are kept by its worker, and all others by the database. */
static void choose_chunks(const exchange_t *exchange, client_t *client)
{
    const char *field = json_object_get(exchange->parameters, "service") ? "service" : "sandbox_id";
    const char *id = json_string_value(json_object_get(exchange->parameters, field));
    client_set_resident(
        client, field,
        bytes_of(operation_calls_resident(exchange->endpoint.operation) ? id : NULL));
}

static void run_step(exchange_t *exchange, client_t *client)
{
    client_set_token(client, exchange->token);
    choose_chunks(exchange, client);
    exchange->client = client;
    if (exchange->next(exchange) < 0 && (!exchange->on_fault || exchange->on_fault(exchange) < 0))
        exchange_fail(exchange);
}

static void *run_thread(void *argument)
{
    step_thread_t *self = argument;
    while (!mailbox_is_closed(self->step_pool->exchanges)) {
        exchange_t *exchange = mailbox_wait(self->step_pool->exchanges, IDLE_WAIT_MS);
        if (!exchange)
            continue;
        run_step(exchange, self->client);
        mailbox_put(self->step_pool->finished, exchange);
    }
    return NULL;
}

int step_pool_new(const route_t *route, mailbox_t *finished, step_pool_t **ret_step_pool,
                  fault_t *fault)
{
    step_pool_t *self = memory_new(1, sizeof(*self));
    *self = (step_pool_t){mailbox_new(), finished, eventfd(0, EFD_CLOEXEC)};
    client_options_t options = {*route, PATIENCE_MS, PATIENCE_MS, self->stop_fd};
    for (; self->count < THREADS; self->count++) {
        step_thread_t *each = &self->threads[self->count];
        each->step_pool = self;
        if (client_new(&options, &each->client, fault) < 0 ||
            process_start_thread(&each->thread, run_thread, each, fault) < 0) {
            client_destroy(&each->client);
            step_pool_destroy(&self);
            return fault_code(fault);
        }
    }
    *ret_step_pool = self;
    return 0;
}

void step_pool_destroy(step_pool_t **self_p)
{
    step_pool_t *self = *self_p;
    if (!self)
        return;
    mailbox_close(self->exchanges);
    eventfd_write(self->stop_fd, 1);
    for (size_t i = 0; i < self->count; i++) {
        pthread_join(self->threads[i].thread, NULL);
        client_destroy(&self->threads[i].client);
    }
    for (exchange_t *exchange; (exchange = mailbox_take(self->exchanges));) {
        exchange_stop(exchange);
        mailbox_put(self->finished, exchange);
    }
    mailbox_destroy(&self->exchanges);
    fd_close(&self->stop_fd);
    memory_free(self_p);
}

void step_pool_submit(step_pool_t *self, exchange_t *exchange)
{
    mailbox_put(self->exchanges, exchange);
}
