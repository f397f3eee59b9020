#include "proto/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

#include "base/settings.h"

#define TCP "tcp://"
#define IPC "ipc:///"
#define EVERY_INTERFACE "0.0.0.0"
/* The size of sun_path, less its NUL. */
#define SOCKET_PATH_BYTES_MAX 107

bool address_is_ipv6(const address_t *self)
{
    return strchr(self->host, ':');
}

bool address_is_everywhere(const address_t *self)
{
    return string_is(self->host, EVERY_INTERFACE) || string_is(self->host, "::");
}

bool address_is_loopback(const address_t *self)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, self->host, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, self->host, &six) == 1 &&
           (IN6_IS_ADDR_LOOPBACK(&six) ||
            (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET));
}

address_t address_of_host(const char *host, int port)
{
    address_t self = {.port = port};
    snprintf(self.host, sizeof(self.host), "%s", host);
    bool bracketed = address_is_ipv6(&self);
    snprintf(self.text, sizeof(self.text), TCP "%s%.255s%s:%d", bracketed ? "[" : "", host,
             bracketed ? "]" : "", port);
    return self;
}

static size_t span_of_host(const char *text, const char *punctuation)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || (text[size] && strchr(punctuation, text[size])))
        size++;
    return size;
}

/* Parses HOST[:PORT], where an IPv6 host is in brackets. */
static int parse_host(const char *text, int usual_port, address_t *ret_address, fault_t *fault)
{
    bool bracketed = text[0] == '[';
    const char *host = text + bracketed;
    size_t size = span_of_host(host, bracketed ? ":." : "-._");
    bool closed = !bracketed || host[size] == ']';
    const char *rest = host + size + (bracketed && closed);
    if (size == 0 || size >= sizeof(ret_address->host) || !closed || (*rest && *rest != ':'))
        return fault_set(fault, -EINVAL,
                         "'%s' is not a host with a port, such as 10.0.0.5:%d or [fd00::5]:%d",
                         text, usual_port, usual_port);
    int64_t port = usual_port;
    if (*rest && settings_parse_number("a port", rest + 1, 1, UINT16_MAX, &port, fault) < 0)
        return fault_code(fault);
    CLEANUP(memory_free) char *name = bytes_string((bytes_t){host, size});
    *ret_address = address_of_host(name, (int)port);
    return 0;
}

int address_parse(bytes_t given, address_t *ret_address, fault_t *fault)
{
    CLEANUP(memory_free) char *text = bytes_string(given);
    if (strncasecmp(text, TCP, strlen(TCP)) == 0)
        return parse_host(text + strlen(TCP), ADDRESS_USUAL_PORT, ret_address, fault);
    if (strncmp(text, IPC, strlen(IPC)) != 0)
        return fault_set(fault, -EINVAL,
                         "'%s' is not a broker's address: it must be tcp://HOST:PORT, or ipc:// "
                         "and an absolute path, as `reflex status` shows it",
                         text);
    if (strlen(text) - strlen("ipc://") > SOCKET_PATH_BYTES_MAX)
        return fault_set(fault, -EINVAL, "a socket's path may have at most %d bytes: %s",
                         SOCKET_PATH_BYTES_MAX, text);
    *ret_address = (address_t){0};
    snprintf(ret_address->text, sizeof(ret_address->text), "%s", text);
    return 0;
}

int address_parse_list(const char *text, address_t *out, fault_t *fault)
{
    int count = 0;
    CLEANUP(memory_free) char *words = bytes_string(bytes_of(text));
    for (char *rest = words, *word; (word = strtok_r(rest, ", ", &rest));) {
        if (count == ADDRESSES_MAX)
            return fault_set(fault, -EINVAL, "list at most %d brokers", ADDRESSES_MAX);
        if (address_parse(bytes_of(word), &out[count++], fault) < 0)
            return fault_code(fault);
    }
    return count > 0 ? count : fault_set(fault, -EINVAL, "it names no broker");
}

static int parse_own(const char *text, int usual_port, address_t *ret_address, fault_t *fault)
{
    if (strncasecmp(text, TCP, strlen(TCP)) == 0)
        text += strlen(TCP);
    bool is_port = text[0] && !text[strspn(text, "0123456789")];
    if (!is_port && text[0] != '*' && text[0] != ':')
        return parse_host(text, usual_port, ret_address, fault);
    if (strncmp(text, "::", 2) == 0)
        return fault_set(fault, -EINVAL, "put an IPv6 address in brackets: [%s]", text);
    CLEANUP(memory_free)
    char *whole = string_format(EVERY_INTERFACE "%s%s", is_port ? ":" : "", text + (*text == '*'));
    return parse_host(whole, usual_port, ret_address, fault);
}

int address_parse_own(const char *text, address_t *ret_address, fault_t *fault)
{
    return parse_own(text, ADDRESS_USUAL_PORT, ret_address, fault);
}

int address_parse_http(const char *text, address_t *ret_address, fault_t *fault)
{
    if (text[0] && !text[strspn(text, "0123456789")]) {
        CLEANUP(memory_free) char *whole = string_format(ADDRESS_LOOPBACK ":%s", text);
        return parse_host(whole, ADDRESS_HTTP_PORT, ret_address, fault);
    }
    return parse_own(text, ADDRESS_HTTP_PORT, ret_address, fault);
}
