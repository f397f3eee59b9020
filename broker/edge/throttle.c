#include "broker/edge/throttle.h"

#include <czmq.h>
#include <sodium.h>

#include "proto/credential.h"

#define SECOND_US 1000000

struct throttle {
    int64_t cost_us;      /* Each request is paid for with this much time. */
    zhashx_t *paid_until; /* int64_t, by token: when its requests so far are paid off */
    int64_t forget_at_us;
};

throttle_t *throttle_new(int64_t requests_per_s)
{
    throttle_t *self = memory_new(1, sizeof(*self));
    *self = (throttle_t){SECOND_US / requests_per_s, zhashx_new()};
    zhashx_set_destructor(self->paid_until, (zhashx_destructor_fn *)memory_free);
    return self;
}

void throttle_destroy(throttle_t **self_p)
{
    if (*self_p)
        zhashx_destroy(&(*self_p)->paid_until);
    memory_free(self_p);
}

static void forget_the_paid_off(throttle_t *self, int64_t now_us)
{
    CLEANUP(zlistx_destroy) zlistx_t *keys = zhashx_keys(self->paid_until);
    LIST_EACH (char, key, keys)
        if (*(int64_t *)zhashx_lookup(self->paid_until, key) <= now_us)
            zhashx_delete(self->paid_until, key);
    self->forget_at_us = now_us + SECOND_US;
}

int64_t throttle_take(throttle_t *self, bytes_t token, int64_t now_us)
{
    if (now_us >= self->forget_at_us)
        forget_the_paid_off(self, now_us);
    token_hash_t hash = credential_hash(token);
    char key[2 * sizeof(hash.bytes) + 1];
    sodium_bin2hex(key, sizeof(key), (const unsigned char *)hash.bytes, sizeof(hash.bytes));
    int64_t *paid_until = zhashx_lookup(self->paid_until, key);
    if (!paid_until) {
        paid_until = memory_new(1, sizeof(*paid_until));
        zhashx_insert(self->paid_until, key, paid_until);
    }
    int64_t next_us = MAX(*paid_until, now_us) + self->cost_us;
    if (next_us > now_us + SECOND_US)
        return (next_us - now_us - SECOND_US + 999) / 1000;
    *paid_until = next_us;
    return 0;
}

size_t throttle_size(const throttle_t *self)
{
    return zhashx_size(self->paid_until);
}
