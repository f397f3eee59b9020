#include "worker/grants/proxy.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/vocabulary.h"
#include "worker/channel.h"
#include "worker/grants/proxy/connection.h"

#define CONNECTIONS_MAX 256
#define STATUS_UNAVAILABLE 503
#define RETRY_MS 100
#define DESCRIPTION_FILE "network.json"

typedef struct {
    proxy_context_t *context; /* NULL marks a free entry. */
    pthread_t thread;
    int fd;
    atomic_bool has_ended;
} served_t;

struct proxy {
    proxy_context_t context;
    int listener_fd;
    bool is_running;
    pthread_t acceptor;
    served_t connections[CONNECTIONS_MAX]; /* Only the acceptor's thread changes the table. */
};

static void *serve(void *argument)
{
    served_t *served = argument;
    proxy_connection_serve(served->context, served->fd);
    shutdown(served->fd, SHUT_RDWR);
    served->has_ended = true;
    return NULL;
}

static void reap(served_t *served)
{
    pthread_join(served->thread, NULL);
    fd_close(&served->fd);
    served->context = NULL;
}

/* Returns a free entry, or NULL. */
static served_t *make_room(proxy_t *self)
{
    served_t *found = NULL;
    for (served_t *it = self->connections; it < self->connections + CONNECTIONS_MAX; it++) {
        if (it->context && it->has_ended)
            reap(it);
        if (!it->context)
            found = it;
    }
    return found;
}

static void admit(proxy_t *self, int fd)
{
    served_t *served = make_room(self);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (served) {
        served->context = &self->context;
        served->fd = fd;
        served->has_ended = false;
        if (process_start_thread(&served->thread, serve, served, &(fault_t){0}) == 0)
            return;
        served->context = NULL;
    }
    char *text = string_format("the proxy refused a connection, since a cell may have %d at once",
                               CONNECTIONS_MAX);
    proxy_connection_refuse(fd, STATUS_UNAVAILABLE, proxy_context_warn(&self->context, text));
    fd_close(&fd);
}

static void *accept_connections(void *argument)
{
    proxy_t *self = argument;
    struct pollfd fds[] = {{self->context.stop_fd, POLLIN}, {self->listener_fd, POLLIN}};
    while (!fds[0].revents) {
        int fd = accept4(self->listener_fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0)
            admit(self, fd);
        /* A worker that is out of descriptors waits a little, and does not spin. */
        bool can_go_on = fd >= 0 || errno == EAGAIN;
        poll(fds, can_go_on ? 2 : 1, can_go_on ? -1 : RETRY_MS);
    }
    for (served_t *it = self->connections; it < self->connections + CONNECTIONS_MAX; it++) {
        if (it->context) {
            shutdown(it->fd, SHUT_RDWR);
            reap(it);
        }
    }
    return NULL;
}

static proxy_t *proxy_new(const host_t *host)
{
    proxy_t *self = memory_new(1, sizeof(*self));
    self->context = (proxy_context_t){.private_networks = &host->offers.private_networks,
                                      .stop_fd = eventfd(0, EFD_CLOEXEC),
                                      .lock = PTHREAD_MUTEX_INITIALIZER};
    self->listener_fd = -1;
    return self;
}

/* Returns what a set-up's installers are told, or JSON's null for any other cell. */
static json_t *describe_setup(const policy_t *policy)
{
    if (!policy->indexes)
        return json_null();
    json_t *setup = json_deep_copy(json_object_get(policy->indexes, "setup"));
    size_t place;
    json_t *index;
    json_array_foreach (json_object_get(setup, "python_indexes"), place, index) {
        CLEANUP(memory_free)
        char *url = bytes_string(bytes_of(json_string_value(json_object_get(index, "url"))));
        forwarding_t forwarding;
        policy_decide(policy, "GET", url, NULL, &forwarding);
        json_object_set_new(index, "is_admitted",
                            json_boolean(forwarding.decision == DECISION_FORWARD ||
                                         forwarding.decision == DECISION_WHEELS));
        target_free(&forwarding.target);
    }
    return setup;
}

static int describe(const proxy_context_t *context, int port, int sandbox_fd, fault_t *fault)
{
    const policy_t *policy = &context->policy;
    const char *hosts = context->reflex ? context->declared_hosts.data : policy->hosts.data;
    json_t *description =
        json_pack("{si ss ss? so}", "port", port, "hosts", hosts ? hosts : "", "certificate",
                  context->authority ? authority_certificate(context->authority) : NULL, "setup",
                  describe_setup(policy));
    CLEANUP(memory_free) char *text = json_dumps(description, JSON_COMPACT);
    json_decref(description);
    /* A tree or a layer may have left something of that name, which must not be followed. */
    unlinkat(sandbox_fd, DESCRIPTION_FILE, 0);
    return file_write(sandbox_fd, DESCRIPTION_FILE, O_CREAT | O_EXCL, bytes_of(text), fault);
}

static int start(proxy_t **self_p, const int *cell_fds, proxy_t **ret_proxy, fault_t *fault)
{
    proxy_t *self = *self_p;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    self->listener_fd = fcntl(cell_fds[CELL_SOCKET], F_DUPFD_CLOEXEC, 0);
    if (self->context.stop_fd < 0 || self->listener_fd < 0 ||
        fcntl(self->listener_fd, F_SETFL, O_NONBLOCK) < 0 ||
        bind(self->listener_fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        listen(self->listener_fd, CONNECTIONS_MAX) < 0 ||
        getsockname(self->listener_fd, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}) <
            0)
        return fault_errno(fault, "cannot start the proxy");
    if (describe(&self->context, ntohs(address.sin_port), cell_fds[CELL_SANDBOX], fault) < 0 ||
        process_start_thread(&self->acceptor, accept_connections, self, fault) < 0)
        return fault_code(fault);
    self->is_running = true;
    *ret_proxy = self;
    *self_p = NULL;
    return 0;
}

static int start_for_installers(const host_t *host, indexes_use_t use, const int *cell_fds,
                                proxy_t **ret_proxy, fault_t *fault)
{
    CLEANUP(proxy_destroy) proxy_t *self = proxy_new(host);
    proxy_context_t *context = &self->context;
    context->is_offline = use == INDEXES_OFFLINE;
    if (indexes_read(host->offers.indexes, use, host->offers.wheels, &context->policy.indexes,
                     fault) < 0 ||
        authority_new(&context->authority, fault) < 0)
        return fault_code(fault);
    const json_t *indexes = context->policy.indexes;
    context->certificates = json_incref(context->policy.indexes);
    buffer_format(&context->policy.hosts, "%s",
                  json_string_value(json_object_get(indexes, "hosts")));
    size_t place;
    const json_t *warning;
    json_array_foreach (json_object_get(indexes, "warnings"), place, warning)
        free(proxy_context_warn(context, string_format("%s", json_string_value(warning))));
    return start(&self, cell_fds, ret_proxy, fault);
}

int proxy_for_setup(const host_t *host, bool has_network, const int *cell_fds, proxy_t **ret_proxy,
                    fault_t *fault)
{
    return start_for_installers(host, has_network ? INDEXES_ALL : INDEXES_OFFLINE, cell_fds,
                                ret_proxy, fault);
}

int proxy_for_runtime(const host_t *host, const int *cell_fds, proxy_t **ret_proxy, fault_t *fault)
{
    return start_for_installers(host, INDEXES_FOR_RUNTIME, cell_fds, ret_proxy, fault);
}

int proxy_for_tests(const host_t *host, bytes_t hosts, const int *cell_fds, proxy_t **ret_proxy,
                    fault_t *fault)
{
    CLEANUP(proxy_destroy) proxy_t *self = proxy_new(host);
    if (host_list_add(&self->context.policy.hosts, hosts, fault) < 0)
        return fault_wrap(fault, "its hosts");
    return start(&self, cell_fds, ret_proxy, fault);
}

int proxy_for_reflex(const host_t *host, const job_t *job, const int *cell_fds, proxy_t **ret_proxy,
                     fault_t *fault)
{
    CLEANUP(proxy_destroy) proxy_t *self = proxy_new(host);
    proxy_context_t *context = &self->context;
    context->reflex = job->name.data;
    context->declared_hosts = buffer_bytes(&job->declared_hosts);
    context->private_hosts = buffer_bytes(&host->offers.private_hosts);
    /* The policy gets none of the indexes, so a reflex never gets the worker's credentials. */
    if (bytes_has_word(buffer_bytes(&job->needs), bytes_of(NEED_HOSTS)) &&
        (host_list_add(&context->policy.hosts, context->declared_hosts, fault) < 0 ||
         indexes_read(host->offers.indexes, INDEXES_OFFLINE, host->offers.wheels,
                      &context->certificates, fault) < 0))
        return fault_code(fault);
    return authority_new(&context->authority, fault) < 0 ? fault_code(fault)
                                                         : start(&self, cell_fds, ret_proxy, fault);
}

static void stop(proxy_t *self)
{
    if (!self->is_running)
        return;
    eventfd_write(self->context.stop_fd, 1);
    pthread_join(self->acceptor, NULL);
    self->is_running = false;
}

void proxy_finish(proxy_t *self, buffer_t *warnings)
{
    if (!self)
        return;
    stop(self);
    if (self->context.warnings.size > 0)
        buffer_join(warnings, "\n", buffer_bytes(&self->context.warnings));
}

bool proxy_has_met_outage(const proxy_t *self)
{
    return self && self->context.has_met_outage;
}

bytes_t proxy_lacked_grant(const proxy_t *self)
{
    return self ? buffer_bytes(&self->context.lacked) : BYTES_NONE;
}

void proxy_destroy(proxy_t **self_p)
{
    proxy_t *self = *self_p;
    if (!self)
        return;
    stop(self);
    fd_close(&self->listener_fd);
    fd_close(&self->context.stop_fd);
    buffer_free(&self->context.warnings);
    buffer_free(&self->context.policy.hosts);
    buffer_free(&self->context.lacked);
    json_decref(self->context.policy.indexes);
    json_decref(self->context.certificates);
    authority_destroy(&self->context.authority);
    memory_free(self_p);
}
