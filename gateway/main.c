/* reflex-gateway serves the HTTP API, the dashboard and the URLs of servers in boxes. It keeps
 * no state and has no rights of its own: each request goes to a broker with its caller's token.
 *
 * This file opens the sockets, reads the certificate and gives up root. server.h is the event
 * loop, and describes the way of a request through the other modules. */
#include <libgen.h>
#include <sys/stat.h>

#include "base/account.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "gateway/server.h"
#include "proto/port.h"

#define IPC "ipc://"

static const char about[] =
    "reflex-gateway serves the HTTP API and the dashboard. It has no options. Settings:\n"
    "REFLEX_HTTP, REFLEX_BOX_HTTP, REFLEX_TLS_CERT, REFLEX_TLS_KEY, REFLEX_TLS_PROXY and\n"
    "REFLEX_BROKER, with a REFLEX_TOKEN of any role for a broker on another host;\n"
    "docs/settings.md describes them. If its standard input is a listening socket it serves that,\n"
    "and boxes likewise on standard output.\n";

/* Gives `given_fd` if that is a listening socket already, as a local fleet's supervisor passes
 * it. Otherwise opens a socket at the address `where`, or gives -1 if `where` is NULL. */
static int open_listener(int given_fd, const char *setting, const char *where,
                         const settings_t *settings, int *ret_fd, fault_t *fault)
{
    address_t address;
    *ret_fd = port_is_listening(given_fd) ? given_fd : -1;
    if (*ret_fd < 0 && !where)
        return 0;
    if (*ret_fd < 0 && (address_parse_http(where, &address, fault) < 0 ||
                        (*ret_fd = port_open(&address, fault)) < 0))
        return fault_wrap(fault, "%s", setting);
    if (port_check_tls(*ret_fd, setting, settings, fault) < 0)
        return fault_code(fault);
    return fcntl(*ret_fd, F_SETFL, O_NONBLOCK) < 0 ? fault_errno(fault, "cannot use the socket")
                                                   : 0;
}

static int read_tls(const settings_t *settings, buffer_t *certificate, buffer_t *key,
                    fault_t *fault)
{
    if (!settings->tls_cert)
        return settings->tls_key
                   ? fault_set(fault, -EINVAL, "REFLEX_TLS_KEY needs a REFLEX_TLS_CERT")
                   : 0;
    buffer_add(certificate, bytes_of(""));
    buffer_add(key, bytes_of(""));
    if (file_read(AT_FDCWD, settings->tls_cert, MIB, certificate, fault) < 0)
        return fault_wrap(fault, "REFLEX_TLS_CERT");
    if (file_read(AT_FDCWD, settings->tls_key ? settings->tls_key : settings->tls_cert, MIB, key,
                  fault) < 0)
        return fault_wrap(fault, "REFLEX_TLS_KEY");
    return 0;
}

/* Root may be needed to open the port and to read the key, but not afterwards. To reach a broker
 * on a Unix socket, the gateway becomes the owner of the socket's folder. To reach one over TCP,
 * it becomes an account with no rights. */
static int give_up_root(const char *broker, fault_t *fault)
{
    account_t account;
    if (strncmp(broker, IPC, strlen(IPC)) != 0)
        return account_for_gateway(&account, fault) < 0 ? fault_code(fault)
                                                        : account_become(account, fault);
    CLEANUP(memory_free) char *path = string_format("%s", broker + strlen(IPC));
    struct stat folder;
    if (stat(dirname(path), &folder) < 0)
        return fault_errno(fault, "cannot find the folder of %s", broker);
    return account_become((account_t){folder.st_uid, folder.st_gid}, fault);
}

int main(int argc, char **argv)
{
    settings_t settings;
    process_start_daemon(argc, argv, about, &settings);
    int signals = process_signals_open(0);
    process_raise_descriptor_limit();

    fault_t fault;
    route_t route = {"REFLEX_BROKER",
                     settings.client_endpoint ? settings.client_endpoint : settings.broker,
                     CREDENTIAL_TOKEN, settings.token};
    if (!route.addresses) {
        fault_write(&fault, -EINVAL, "set REFLEX_BROKER to the brokers' addresses");
        return process_end_daemon(&fault);
    }
    CLEANUP(buffer_free) buffer_t certificate = {0};
    CLEANUP(buffer_free) buffer_t key = {0};
    CLEANUP(server_destroy) server_t *server = NULL;
    int fd, boxes_fd;
    if (open_listener(STDIN_FILENO, "REFLEX_HTTP", settings.http ? settings.http : ADDRESS_LOOPBACK,
                      &settings, &fd, &fault) < 0 ||
        open_listener(STDOUT_FILENO, "REFLEX_BOX_HTTP", settings.box_http, &settings, &boxes_fd,
                      &fault) < 0 ||
        read_tls(&settings, &certificate, &key, &fault) < 0 ||
        give_up_root(route.addresses, &fault) < 0 ||
        server_new(
            &(server_options_t){&settings, route, {fd, boxes_fd}, certificate.data, key.data},
            &server, &fault) < 0)
        return process_end_daemon(&fault);

    CLEANUP(memory_free) char *url = port_url(fd, settings.http, certificate.data);
    log_info("ready", "serving %s", url);
    process_notify_ready();
    server_run(server, signals);
    return process_end_daemon(NULL);
}
