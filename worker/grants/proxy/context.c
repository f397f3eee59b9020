#include "worker/grants/proxy/context.h"

#include "base/vocabulary.h"

#define PROXY_WARNINGS_MAX 5
#define HTTP_PORT 80
#define HTTPS_PORT 443

char *proxy_context_warn(proxy_context_t *self, char *text)
{
    pthread_mutex_lock(&self->lock);
    if (self->warning_count < PROXY_WARNINGS_MAX &&
        !(self->warnings.data && strstr(self->warnings.data, text))) {
        buffer_join(&self->warnings, "\n", bytes_of(text));
        self->warning_count++;
    }
    pthread_mutex_unlock(&self->lock);
    return text;
}

char *proxy_context_lack(proxy_context_t *self, char *text)
{
    pthread_mutex_lock(&self->lock);
    if (!self->lacked.data)
        buffer_set(&self->lacked, bytes_of(text));
    pthread_mutex_unlock(&self->lock);
    return proxy_context_warn(self, text);
}

char *proxy_context_refuse(proxy_context_t *self, const target_t *target)
{
    CLEANUP(memory_free)
    char *host = target->port == HTTP_PORT || target->port == HTTPS_PORT
                     ? string_format("%s", target->host)
                     : string_format("%s:%d", target->host, target->port);
    if (self->reflex && host_list_admits(self->declared_hosts, target->host, target->port))
        return proxy_context_lack(self, string_format(WARNING_HOST_WITHHELD
                                                      "%s; a version has its hosts there after "
                                                      "`reflex allow %s`, and in production once "
                                                      "it is promoted",
                                                      host, self->reflex));
    if (self->reflex)
        return proxy_context_warn(
            self, string_format("the reflex may not reach %s; add it to the file's ALLOW_EXTERNAL",
                                host));
    if (!self->policy.indexes)
        return proxy_context_warn(
            self, string_format("the tests may not reach %s; list it under `hosts` in reflex.yaml, "
                                "and have an operator grant it to the project",
                                host));
    if (self->is_offline)
        return proxy_context_warn(
            self, string_format("the set-up may not reach %s, since it has no network; an operator "
                                "can set the bot's `may_install`, or add to REFLEX_WHEELS",
                                host));
    return proxy_context_warn(self,
                              string_format("the set-up may not reach %s; add it to the worker's "
                                            "REFLEX_SETUP_HOSTS to allow that",
                                            host));
}
