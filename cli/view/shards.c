#include "cli/view/shards.h"

#include "cli/view/logs.h"

/* The broker can hold a request open for only one job, so the other jobs are polled this often. */
#define POLL_MS 100
/* A line that is still growing, such as pytest's dots, is shown after this long. */
#define UNFINISHED_LINE_MS 2000

typedef struct {
    invocation_t *invocation;
    wire_t *part; /* An item of the run's `parts`. */
    logs_cursor_t cursor;
    buffer_t unfinished[STREAM_STDERR + 1];
    int64_t shown_ms;
} shard_t;

static FILE *file_for(const shard_t *self, int stream)
{
    bool is_shard = bytes_is(wire_bytes(self->part, "purpose"), "shard");
    return stream == STREAM_STDOUT && is_shard && !self->invocation->json ? stdout : stderr;
}

static void show_lines(shard_t *self, int stream, bool even_unfinished)
{
    buffer_t *text = &self->unfinished[stream];
    const char *last = text->size > 0 ? memrchr(text->data, '\n', text->size) : NULL;
    size_t size = even_unfinished ? text->size : last ? (size_t)(last + 1 - text->data) : 0;
    if (size == 0)
        return;
    CLEANUP(buffer_free) buffer_t marked = {0};
    for (bytes_t rest = {text->data, size}, line; bytes_split(&rest, '\n', &line);) {
        buffer_format(&marked, "[%.*s] ", WIRE_FORMAT(self->part, "name"));
        buffer_add(&marked, line);
        buffer_format(&marked, "\n");
    }
    logs_write(file_for(self, stream), buffer_bytes(&marked));
    buffer_drop_front(text, size);
    self->shown_ms = clock_ms();
}

static void take_chunk(void *context, int stream, bytes_t chunk)
{
    shard_t *self = context;
    if (wire_bytes(self->part, "name").size == 0) {
        logs_write(file_for(self, stream), chunk);
        return;
    }
    stream = stream == STREAM_STDOUT ? STREAM_STDOUT : STREAM_STDERR;
    if (self->unfinished[STREAM_STDOUT].size + self->unfinished[STREAM_STDERR].size == 0)
        self->shown_ms = clock_ms();
    buffer_add(&self->unfinished[stream], chunk);
    show_lines(self, stream, false);
}

static void shard_start(shard_t *self, invocation_t *invocation, wire_t *part)
{
    *self = (shard_t){invocation, part, logs_watch(wire_int(part, "job"), take_chunk, self)};
}

static void show_all(shard_t *self)
{
    for (int stream = STREAM_STDOUT; stream <= STREAM_STDERR; stream++)
        show_lines(self, stream, true);
}

static void shard_free(shard_t *self)
{
    for (int stream = STREAM_STDOUT; stream <= STREAM_STDERR; stream++)
        buffer_free(&self->unfinished[stream]);
}

/* Reads what is new from each shard, and returns how many shards are still running. */
static int poll_shards(shard_t *shards, size_t count, int running)
{
    invocation_t *invocation = shards->invocation;
    int64_t wait_ms = running > 1 ? POLL_MS : CLIENT_WAIT_MS;
    for (shard_t *shard = shards; shard < shards + count; shard++) {
        if (shard->cursor.at_end)
            continue;
        int r = logs_step(invocation->session.client, &shard->cursor, wait_ms, &invocation->fault);
        if (r < 0)
            return r;
        wait_ms = 0;
        running -= shard->cursor.at_end;
        if (shard->cursor.at_end || clock_ms() - shard->shown_ms >= UNFINISHED_LINE_MS)
            show_all(shard);
    }
    return running;
}

int shards_follow(invocation_t *invocation, wire_t *ci_run, const char *purpose)
{
    CLEANUP(memory_free) shard_t *shards = memory_new(wire_count(ci_run, "parts"), sizeof(*shards));
    size_t count = 0;
    WIRE_EACH (part, ci_run, "parts")
        if (bytes_is(wire_bytes(part, "purpose"), purpose))
            shard_start(&shards[count++], invocation, part);
    int running = (int)count;
    while (running > 0)
        running = poll_shards(shards, count, running);
    for (size_t i = 0; i < count; i++)
        shard_free(&shards[i]);
    return running;
}

int shards_print(invocation_t *invocation, wire_t *ci_run)
{
    WIRE_EACH (part, ci_run, "parts") {
        CLEANUP(shard_free) shard_t shard = {0};
        shard_start(&shard, invocation, part);
        if (logs_read(invocation->session.client, shard.cursor, false, &invocation->fault) < 0)
            return fault_code(&invocation->fault);
        show_all(&shard);
    }
    return 0;
}
