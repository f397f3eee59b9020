#include "worker/grants/grants.h"

#include "base/labels.h"
#include "base/text.h"
#include "base/vocabulary.h"
#include "proto/bounds.h"

static int grant(grants_t *self, const host_t *host, runtimes_t *runtimes, bytes_t need,
                 fault_t *fault)
{
    if (!bytes_has_word(buffer_bytes(&host->offers.list), need))
        return fault_set(fault, -ENOTSUP, "no worker offers '%.*s'", BYTES_FORMAT(need));
    if (bytes_is(need, NEED_NETWORK)) {
        self->profile.network = NETWORK_EXTERNAL;
    } else if (bytes_is(need, NEED_MEMORY)) {
        self->profile.main_memory = true;
    } else if (!need_is_label(need) && !bytes_is(need, NEED_MODEL) && !bytes_is(need, NEED_HOSTS)) {
        bytes_t name = bytes_slice(need, strlen(NEED_BINARY), SIZE_MAX);
        const char *path = offers_binary(&host->offers, name);
        buffer_join(&self->binaries, ":", bytes_of(path));
        buffer_join(&self->pinned, " ", name);
        buffer_format(&self->pinned, "==sha256:%s", runtimes_fingerprint(runtimes, path));
        self->profile.binaries = self->binaries.data;
    }
    return 0;
}

int grants_gather(grants_t *self, const host_t *host, runtimes_t *runtimes, const job_t *job,
                  fault_t *fault)
{
    for (bytes_t rest = buffer_bytes(&job->needs), need; bytes_split(&rest, ' ', &need);)
        if (grant(self, host, runtimes, need, fault) < 0)
            return fault_code(fault);
    if (job->declared_hosts.data)
        self->profile.network = NETWORK_LOOPBACK;
    if (job->requires.size > 0) {
        const runtime_t *runtime;
        if (runtimes_find(runtimes, job->requires.data, job->revoked_fd, &runtime, fault) < 0)
            return fault_code(fault);
        self->profile.runtime_folder = runtime->folder;
        buffer_join(&self->pinned, " ", bytes_of(runtime->versions));
    }
    if (self->pinned.size > PINNED_BYTES_MAX) {
        buffer_free(&self->pinned);
        return fault_set(fault, -E2BIG,
                         "it needs more packages and programs than a run can record");
    }
    return 0;
}

void grants_add_frame(const job_t *job, buffer_t *frames)
{
    if (!job->declared_hosts.data && !job->declared_secrets.data)
        return;
    CLEANUP(buffer_free) buffer_t body = {0};
    buffer_format(&body, "{\"has_proxy\":%s,\"values\":%s,\"secrets\":",
                  job->declared_hosts.data ? "true" : "false",
                  job->secrets.data ? job->secrets.data : "null");
    text_add_json(&body, bytes_of(job->declared_secrets.data ? job->declared_secrets.data : ""));
    buffer_format(&body, "}");
    frame_add(frames, FRAME_GRANTS, buffer_bytes(&body));
}

void grants_free(grants_t *self)
{
    buffer_free(&self->pinned);
    buffer_free(&self->binaries);
}
