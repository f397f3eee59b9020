#include "gateway/budget.h"

#include <czmq.h>

#define TOTAL_BYTES_MAX (256 * MIB)
#define SHARE_BYTES_MAX (TOTAL_BYTES_MAX / 2)

struct budget {
    size_t total;
    /* This maps each token to a size_t: the bytes that its requests hold. */
    zhashx_t *shares;
};

budget_t *budget_new(void)
{
    budget_t *self = memory_new(1, sizeof(*self));
    self->shares = zhashx_new();
    zhashx_set_destructor(self->shares, (zhashx_destructor_fn *)memory_free);
    return self;
}

void budget_destroy(budget_t **self_p)
{
    if (*self_p)
        zhashx_destroy(&(*self_p)->shares);
    memory_free(self_p);
}

int budget_change(budget_t *self, const char *token, size_t *held, size_t size, fault_t *fault)
{
    size_t before = *held;
    *held = size > BUDGET_SMALL_BYTES ? size : 0;
    if (*held == before)
        return 0;
    size_t *share = zhashx_lookup(self->shares, token);
    if (!share)
        zhashx_insert(self->shares, token, share = memory_new(1, sizeof(*share)));
    *share += *held - before;
    self->total += *held - before;
    bool fits = *held < before || (*share <= SHARE_BYTES_MAX && self->total <= TOTAL_BYTES_MAX);
    if (*share == 0)
        zhashx_delete(self->shares, token);
    return fits ? 0
                : fault_set(fault, -EAGAIN,
                            "busy, retry after 1 s: a gateway holds %" PRId64
                            " MiB of large requests and answers, and half of that for one token",
                            TOTAL_BYTES_MAX / MIB);
}
