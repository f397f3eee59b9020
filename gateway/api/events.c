/* The steps of GET /v1/runs/{id}/events, which streams a run's logs as server-sent events. They
 * ask a broker for one page of the logs after another, with the cursor in `kept`. An event's id
 * is the cursor's position after that event, so a client can resume from it. */
#include <microhttpd.h>

#include "gateway/api/endpoints.h"
#include "proto/json/write.h"
#include "proto/logs.h"

/* After this long without an event, a comment is sent, so that proxies keep the connection open. */
#define QUIET_MS_MAX 10000

static logs_cursor_t *cursor_of(exchange_t *self)
{
    return (logs_cursor_t *)self->kept.data;
}

static void begin_event(exchange_t *self, const char *name)
{
    buffer_format(&self->out, "event: %s\nid: %" PRId64 "-%" PRId64 "\ndata: {", name,
                  cursor_of(self)->attempt, cursor_of(self)->sequence);
}

static void end_event(exchange_t *self)
{
    buffer_format(&self->out, "}\n\n");
}

static void add_chunk(void *exchange, int stream, bytes_t chunk)
{
    begin_event(exchange, stream_name(stream));
    json_add_text(&((exchange_t *)exchange)->out, "text", chunk);
    end_event(exchange);
}

static void add_restart(const logs_cursor_t *cursor)
{
    begin_event(cursor->context, "restart");
    end_event(cursor->context);
}

static int end_with_fault(exchange_t *self)
{
    buffer_format(&self->out, "event: error\ndata: ");
    exchange_add_fault(self, &self->out);
    buffer_format(&self->out, "\n");
    return exchange_answer(self, MHD_HTTP_OK);
}

static step_t ask_for_page;

static int give_page(exchange_t *self)
{
    wire_t *page = exchange_reply(self);
    int count = logs_take_page(cursor_of(self), page);
    if (cursor_of(self)->at_end) {
        begin_event(self, "end");
        json_add_text(&self->out, "outcome", wire_bytes(page, "outcome"));
        end_event(self);
    } else if (count == 0) {
        buffer_format(&self->out, ":\n\n");
    }
    exchange_answer(self, MHD_HTTP_OK);
    self->next = cursor_of(self)->at_end ? NULL : ask_for_page;
    self->on_fault = end_with_fault;
    return 0;
}

/* The request for the first page does not wait, so that the client gets the headers at once. */
static int ask_for_page(exchange_t *self)
{
    packer_t arguments = {0};
    pack_map(&arguments, NULL);
    logs_pack(cursor_of(self), &arguments);
    self->wait_until_ms = self->status ? clock_ms() + QUIET_MS_MAX : 0;
    return exchange_await(self, OP_run_logs, &arguments, give_page);
}

int run_events(exchange_t *self)
{
    logs_cursor_t cursor = {wire_int(self->arguments, "id"), add_chunk, self, add_restart};
    CLEANUP(memory_free) char *after = bytes_string(wire_bytes(self->arguments, "after"));
    char *rest;
    cursor.attempt = strtoll(after, &rest, 10);
    if (*rest == '-')
        cursor.sequence = strtoll(rest + 1, &rest, 10);
    if (*rest)
        return fault_set(&self->fault, -EINVAL, "after, or Last-Event-ID, must be an event's id");
    buffer_append(&self->kept, &cursor, sizeof(cursor));
    return ask_for_page(self);
}
