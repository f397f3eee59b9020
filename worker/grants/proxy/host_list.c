#include "worker/grants/proxy/host_list.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "base/settings.h"
#include "base/text.h"

#define WILDCARD "*."
#define QUOTED_BYTES_MAX 80

typedef struct {
    bytes_t name; /* For a wildcard, this is the ending without its first dot. */
    bool is_wildcard;
    int64_t port; /* 0 stands for any. */
} entry_t;

bool host_is_well_formed(bytes_t name)
{
    if (name.size == 0 || name.size > HOST_BYTES_MAX || memchr(name.data, 0, name.size))
        return false;
    CLEANUP(memory_free) char *text = bytes_string(name);
    if (text[0] == '[' && text[name.size - 1] == ']') {
        text[name.size - 1] = 0;
        return inet_pton(AF_INET6, text + 1, &(struct in6_addr){0}) == 1;
    }
    return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == name.size && text[0] != '.' &&
           text[name.size - 1] != '.' && !strstr(text, "..");
}

static bool read_entry(bytes_t word, entry_t *ret_entry)
{
    entry_t entry = {word, bytes_is(bytes_slice(word, 0, strlen(WILDCARD)), WILDCARD)};
    const char *colon = memrchr(word.data, ':', word.size);
    if (colon && word.data[word.size - 1] != ']') {
        entry.name.size = colon - word.data;
        CLEANUP(memory_free)
        char *port = bytes_string(bytes_slice(word, entry.name.size + 1, SIZE_MAX));
        if (settings_parse_number("", port, 1, UINT16_MAX, &entry.port, &(fault_t){0}) < 0)
            return false;
    }
    if (entry.is_wildcard)
        entry.name = bytes_slice(entry.name, strlen(WILDCARD), SIZE_MAX);
    *ret_entry = entry;
    /* A wildcard that does not end in a letter could match addresses. */
    return host_is_well_formed(entry.name) &&
           (!entry.is_wildcard || isalpha((unsigned char)entry.name.data[entry.name.size - 1]));
}

int host_list_add(buffer_t *list, bytes_t text, fault_t *fault)
{
    CLEANUP(memory_free) char *words = bytes_string(text);
    for (char *at = words; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    for (char *rest = words, *word; (word = strtok_r(rest, ", \t\r\n", &rest));) {
        if (read_entry(bytes_of(word), &(entry_t){0})) {
            buffer_join(list, " ", bytes_of(word));
            continue;
        }
        /* A URL is not quoted, since it may hold a password. */
        if (strpbrk(word, "/@"))
            return fault_set(fault, -EINVAL, "give a host's name, such as pypi.org, and not a URL");
        return fault_set(fault, -EINVAL, "'%.*s' is no host; write NAME, NAME:PORT or *.DOMAIN",
                         BYTES_FORMAT(text_head(bytes_of(word), QUOTED_BYTES_MAX)));
    }
    return 0;
}

static bool matches(entry_t entry, bytes_t name)
{
    if (!entry.is_wildcard)
        return bytes_equal(entry.name, name);
    size_t start = name.size - entry.name.size;
    return name.size > entry.name.size && name.data[start - 1] == '.' &&
           bytes_equal(entry.name, bytes_slice(name, start, SIZE_MAX));
}

static bool has_entry(bytes_t list, const char *name, int port, bool takes_wildcards)
{
    entry_t entry;
    for (bytes_t word; bytes_split(&list, ' ', &word);)
        if (read_entry(word, &entry) && (takes_wildcards || !entry.is_wildcard) &&
            matches(entry, bytes_of(name)) && (!entry.port || entry.port == port))
            return true;
    return false;
}

bool host_list_admits(bytes_t list, const char *name, int port)
{
    return has_entry(list, name, port, true);
}

bool host_list_names(bytes_t list, const char *name, int port)
{
    return has_entry(list, name, port, false);
}
