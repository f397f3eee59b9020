#include "worker/job.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/file.h"

job_t *job_new(wire_t *entry)
{
    CLEANUP(fd_close) int revoked_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    CLEANUP(fd_close) int dropped_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (revoked_fd < 0 || dropped_fd < 0)
        return NULL;
    job_t *self = memory_new(1, sizeof(*self));
    *self = (job_t){
        .id = wire_int(entry, "job"),
        .attempt = wire_int(entry, "attempt"),
        .verified = wire_bool(entry, "verified"),
        .timeout_ms = wire_int(entry, "timeout_ms"),
        .memory_mb = wire_int(entry, "memory_mb"),
        .processes_max = wire_int(entry, "processes_max"),
        .revoked_fd = fd_take(&revoked_fd),
        .dropped_fd = fd_take(&dropped_fd),
        .received_ms = clock_ms(),
    };
    buffer_set(&self->kind, wire_bytes(entry, "kind"));
    buffer_set(&self->name, wire_bytes(entry, "name"));
    buffer_set(&self->entry, wire_bytes(entry, "entry"));
    buffer_set(&self->preload, wire_bytes(entry, "preload"));
    buffer_set(&self->model, wire_bytes(entry, "model"));
    buffer_set(&self->source, wire_bytes(entry, "source"));
    buffer_set(&self->source_files, wire_bytes(entry, "source_files"));
    buffer_set(&self->inputs, wire_bytes(entry, "inputs"));
    buffer_set(&self->files, wire_bytes(entry, "files"));
    buffer_set(&self->environment, wire_bytes(entry, "environment"));
    buffer_set(&self->environment_files, wire_bytes(entry, "environment_files"));
    buffer_set(&self->tarball, wire_bytes(entry, "tarball"));
    buffer_set(&self->requires, wire_bytes(entry, "requires"));
    buffer_set(&self->variables, wire_bytes(entry, "variables"));
    buffer_set(&self->secrets, wire_bytes(entry, "secrets"));
    buffer_set(&self->setup, wire_bytes(entry, "setup"));
    buffer_set(&self->hosts, wire_bytes(entry, "hosts"));
    buffer_set(&self->declared_hosts, wire_bytes(entry, "declared_hosts"));
    buffer_set(&self->declared_secrets, wire_bytes(entry, "declared_secrets"));
    WIRE_EACH (need, entry, "needs")
        buffer_join(&self->needs, " ", wire_as_bytes(need));
    return self;
}

void job_destroy(job_t **self_p)
{
    job_t *self = *self_p;
    if (!self)
        return;
    buffer_t *buffers[] = {&self->kind,           &self->name,
                           &self->entry,          &self->preload,
                           &self->source,         &self->source_files,
                           &self->inputs,         &self->files,
                           &self->environment,    &self->environment_files,
                           &self->needs,          &self->requires,
                           &self->tarball,        &self->model,
                           &self->variables,      &self->setup,
                           &self->hosts,          &self->secrets,
                           &self->declared_hosts, &self->declared_secrets};
    for (size_t i = 0; i < ARRAY_LEN(buffers); i++)
        buffer_free(buffers[i]);
    fd_close(&self->revoked_fd);
    fd_close(&self->dropped_fd);
    memory_free(self_p);
}

int job_read_inputs(const job_t *self, const chunk_store_t *store, buffer_t *out, fault_t *fault)
{
    if (payload_read(store, buffer_bytes(&self->inputs), out, fault) < 0)
        return fault_code(fault);
    if (!self->tarball.data)
        return 0;
    /* The broker wrote all three objects compactly, so each is its members between two braces. */
    CLEANUP(buffer_free) buffer_t members = {0};
    const buffer_t *objects[] = {&self->variables, &self->secrets};
    for (size_t i = 0; i < ARRAY_LEN(objects); i++)
        if (objects[i]->size > 2)
            buffer_join(&members, ",", (bytes_t){objects[i]->data + 1, objects[i]->size - 2});
    if (members.size > 0 && out->size > 0) {
        out->size--;
        buffer_format(out, ",\"variables\":{%s}}", members.data);
    }
    return 0;
}

void job_cancel(job_t *self)
{
    eventfd_write(self->revoked_fd, 1);
}

void job_drop(job_t *self)
{
    eventfd_write(self->dropped_fd, 1);
    eventfd_write(self->revoked_fd, 1);
}

bool job_is_revoked(const job_t *self)
{
    return poll(&(struct pollfd){self->revoked_fd, POLLIN}, 1, 0) > 0;
}

bool job_is_dropped(const job_t *self)
{
    return poll(&(struct pollfd){self->dropped_fd, POLLIN}, 1, 0) > 0;
}

void job_begin_item(const job_t *self, packer_t *out)
{
    pack_map(out, NULL);
    pack_int(out, "job", self->id);
    pack_int(out, "attempt", self->attempt);
}

void job_update_destroy(job_update_t **self_p)
{
    if (!*self_p)
        return;
    packer_free(&(*self_p)->item);
    free((*self_p)->trouble);
    memory_free(self_p);
}
