#include "worker/slot/programs.h"

#include <czmq.h>
#include <sodium.h>

#define BYTES_MAX (16 * MIB)

struct programs {
    zhashx_t *table; /* program_t */
    size_t bytes;
};

static void program_destroy(void **self_p)
{
    program_t *self = *self_p;
    buffer_free(&self->source);
    buffer_free(&self->code);
    memory_free(self_p);
}

programs_t *programs_new(void)
{
    programs_t *self = memory_new(1, sizeof(*self));
    self->table = zhashx_new();
    zhashx_set_destructor(self->table, program_destroy);
    return self;
}

void programs_destroy(programs_t **self_p)
{
    if (*self_p)
        zhashx_destroy(&(*self_p)->table);
    memory_free(self_p);
}

/* The name is part of it because bytecode records its file's name. */
static char *key_of(const job_t *job)
{
    unsigned char hash[crypto_generichash_BYTES];
    char hex[2 * sizeof(hash) + 1];
    crypto_generichash(hash, sizeof(hash), (const unsigned char *)job->source.data,
                       job->source.size, NULL, 0);
    return string_format("%s%.*s", sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash)),
                         BYTES_FORMAT(job->name));
}

int programs_find(programs_t *self, const job_t *job, const chunk_store_t *store,
                  program_t **ret_program, fault_t *fault)
{
    CLEANUP(memory_free) char *key = key_of(job);
    *ret_program = zhashx_lookup(self->table, key);
    if (*ret_program)
        return 0;

    if (self->bytes > BYTES_MAX) {
        zhashx_purge(self->table);
        self->bytes = 0;
    }
    program_t *program = memory_new(1, sizeof(*program));
    int r = payload_read(store, buffer_bytes(&job->source), &program->source, fault);
    if (r < 0) {
        program_destroy((void **)&program);
        return r;
    }
    zhashx_insert(self->table, key, program);
    self->bytes += program->source.capacity + KIB;
    *ret_program = program;
    return 0;
}

void programs_keep_code(programs_t *self, program_t *program, bytes_t code)
{
    buffer_set(&program->code, code);
    self->bytes += code.size;
}
