#include "worker/resident/calls.h"

#include <czmq.h>
#include <pthread.h>

#include "worker/cache.h"

/* An answer is asked for again only if it was lost on its way, and then soon. */
#define ANSWERS_BYTES_MAX (16 * MIB)
/* Larger answers, such as the pieces of a download, are cached apart so that they do not push the
 * others out. */
#define SMALL_ANSWER_BYTES_MAX (16 * KIB)

typedef struct {
    call_key_t key;
    mailbox_t *outbox; /* The outbox of the link that last asked. */
    bool is_answered;
    int64_t asked_ms;
    void *place; /* The entry's handle in `by_age`. */
} known_call_t;

struct calls {
    pthread_mutex_t lock;
    zhashx_t *by_key;
    zlistx_t *by_age; /* The call that was asked for longest ago comes first. */
    cache_t *small_answers, *large_answers;
};

calls_t *calls_new(void)
{
    calls_t *self = memory_new(1, sizeof(*self));
    *self = (calls_t){PTHREAD_MUTEX_INITIALIZER, zhashx_new(), zlistx_new(),
                      cache_new(ANSWERS_BYTES_MAX), cache_new(ANSWERS_BYTES_MAX)};
    zhashx_set_destructor(self->by_key, (zhashx_destructor_fn *)memory_free);
    return self;
}

void calls_destroy(calls_t **self_p)
{
    if (!*self_p)
        return;
    zlistx_destroy(&(*self_p)->by_age);
    zhashx_destroy(&(*self_p)->by_key);
    cache_destroy(&(*self_p)->small_answers);
    cache_destroy(&(*self_p)->large_answers);
    memory_free(self_p);
}

static call_key_t key_of(const call_name_t *name)
{
    return message_call_key((bytes_t){name->id.bytes, sizeof(name->id.bytes)}, name->resident_id);
}

static buffer_t *encode(call_name_t name, answer_t answer)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    pack_map(&arguments, NULL);
    pack_binary(&arguments, "call", (bytes_t){name.id.bytes, sizeof(name.id.bytes)});
    pack_int(&arguments, "resident", name.resident_id);
    pack_string(&arguments, "code", answer.fault ? message_error_name(answer.fault->code) : NULL);
    pack_string(&arguments, "message", answer.fault ? answer.fault->message : NULL);
    pack_binary(&arguments, "result", answer.result);
    pack_binary(&arguments, "data", answer.data);
    if (answer.report.data)
        pack_encoded(&arguments, "report", answer.report);
    pack_end(&arguments);
    packer_t request = {0};
    message_pack_request(&request, &name.id, OP_resident_answer, NULL, packer_bytes(&arguments));
    return memcpy(memory_new(1, sizeof(buffer_t)), &request.buffer, sizeof(buffer_t));
}

static buffer_t *recall(calls_t *self, call_name_t name)
{
    buffer_t *kept = memory_new(1, sizeof(*kept));
    if (cache_recall(self->small_answers, key_of(&name).text, kept) ||
        cache_recall(self->large_answers, key_of(&name).text, kept))
        return kept;
    free(kept);
    return encode(
        name, (answer_t){&(fault_t){-EOWNERDEAD,
                                    "this call was carried out, but its answer has been lost"}});
}

static void forget(calls_t *self, known_call_t *entry)
{
    zlistx_detach(self->by_age, entry->place);
    zhashx_delete(self->by_key, entry->key.text);
}

bool calls_begin(calls_t *self, call_name_t name, mailbox_t *outbox, int64_t now_ms)
{
    call_key_t key = key_of(&name);
    pthread_mutex_lock(&self->lock);
    for (known_call_t *oldest;
         (oldest = zlistx_first(self->by_age)) && now_ms - oldest->asked_ms > RELAYED_MEMORY_MS;)
        forget(self, oldest);
    known_call_t *entry = zhashx_lookup(self->by_key, key.text);
    bool is_new = !entry;
    if (is_new) {
        entry = memory_new(1, sizeof(*entry));
        *entry = (known_call_t){key, .place = zlistx_add_end(self->by_age, entry)};
        zhashx_insert(self->by_key, key.text, entry);
    }
    entry->outbox = outbox;
    entry->asked_ms = now_ms;
    zlistx_move_end(self->by_age, entry->place);
    if (entry->is_answered)
        mailbox_put(outbox, recall(self, name));
    pthread_mutex_unlock(&self->lock);
    return is_new;
}

void calls_answer(calls_t *self, call_name_t name, answer_t answer)
{
    buffer_t *encoded = encode(name, answer);
    bool may_come_again =
        answer.fault && (answer.fault->code == -EAGAIN || answer.fault->code == -ENOTCONN);
    pthread_mutex_lock(&self->lock);
    known_call_t *entry = zhashx_lookup(self->by_key, key_of(&name).text);
    if (entry && !may_come_again) {
        entry->is_answered = true;
        cache_remember(encoded->size > SMALL_ANSWER_BYTES_MAX ? self->large_answers
                                                              : self->small_answers,
                       entry->key.text, buffer_bytes(encoded));
    }
    if (entry) {
        mailbox_put(entry->outbox, encoded);
    } else { /* The call has been forgotten, and its caller has long gone. */
        buffer_free(encoded);
        free(encoded);
    }
    if (entry && may_come_again)
        forget(self, entry);
    pthread_mutex_unlock(&self->lock);
}
