/* The steps of POST /v1/runs, which submits a batch. With a `wait`, the answer also has the runs,
 * in order, as far as they end in that time. */
#include <microhttpd.h>

#include "gateway/api/endpoints.h"
#include "proto/bounds.h"
#include "proto/json/reply.h"
#include "proto/json/write.h"
#include "proto/run.h"

/* The exchange's `kept` has the ids of the runs that are not yet in the answer. */
static size_t count_awaited(const exchange_t *self)
{
    return self->kept.size / sizeof(int64_t);
}

/* This step also ends a wait that a fault or the gateway's stop cuts short. The runs are stored by
 * then, so an error would only make the client submit them again. */
static int end_answer(exchange_t *self)
{
    self->fault.code = 0;
    self->on_fault = NULL;
    buffer_format(&self->out, "]}\n");
    return exchange_answer(self, count_awaited(self) > 0 ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK);
}

static int add_runs(exchange_t *self);

static int ask_for_more(exchange_t *self)
{
    if (count_awaited(self) == 0 || self->out.size > REPLY_BYTES_FULL)
        return end_answer(self);
    packer_t out = {0};
    pack_map(&out, NULL);
    pack_array(&out, "ids");
    for (size_t i = 0; i < MIN(count_awaited(self), GET_RUNS_MAX); i++)
        pack_int(&out, NULL, ((const int64_t *)self->kept.data)[i]);
    pack_end(&out);
    pack_bool(&out, "until_person", true);
    return exchange_await(self, OP_run_get, &out, add_runs);
}

static int add_runs(exchange_t *self)
{
    size_t count_before = count_awaited(self);
    WIRE_EACH (fields, exchange_reply(self), "runs") {
        CLEANUP(run_free) run_t run = {fields};
        if (!wire_get(fields, "outcome") || self->out.size > REPLY_BYTES_FULL)
            return end_answer(self);
        if (run_complete(&run, self->client, &self->fault) < 0)
            return fault_code(&self->fault);
        json_add_separator(&self->out);
        run_add_json(&run, &self->out);
        buffer_format(&self->out, "}");
        buffer_drop_front(&self->kept, sizeof(int64_t));
    }
    return count_awaited(self) < count_before ? ask_for_more(self) : end_answer(self);
}

static int begin_answer(exchange_t *self)
{
    wire_t *reply = exchange_reply(self);
    if (!self->wait_until_ms)
        return endpoints_give_reply(self);
    if (reply_add_json(operations[OP_run_submit].reply, reply, NULL, &self->out, &self->fault) < 0)
        return fault_code(&self->fault);
    buffer_format(&self->out, ",\"runs\":[");
    WIRE_EACH (item, reply, "ids") {
        int64_t id = wire_as_int(item);
        buffer_append(&self->kept, &id, sizeof(id));
    }
    self->on_fault = self->on_stop = end_answer;
    return ask_for_more(self);
}

int batch_submit(exchange_t *self)
{
    return exchange_ask(self, OP_run_submit, &self->packed, begin_answer);
}
