/* The texts that we read ourselves. The first byte chooses which the rest is taken for. */
#include "base/text.h"
#include "base/json_compare.h"
#include "base/json_scan.h"
#include "base/labels.h"
#include "base/tree.h"
#include "fuzz.h"
#include "proto/address.h"
#include "proto/credential.h"
#include "rules/bot/thresholds_file.h"
#include "rules/bot/words.h"

#define DEPTH_MAX 64

static bool is_json(bytes_t text)
{
    return json_scan_whole(&(json_scan_t){text, DEPTH_MAX}, NULL) == 0;
}

/* Jansson is stricter, so whatever it takes, we must. */
static void read_json(bytes_t text)
{
    int r = json_scan_whole(&(json_scan_t){text, DEPTH_MAX}, NULL);
    json_auto_t *strict = json_loadb(text.data, text.size, JSON_DECODE_ANY, NULL);
    assert(!strict || r == 0 || r == -E2BIG || memchr(text.data, 0, text.size));
}

static void compare_json(bytes_t text)
{
    bytes_t first;
    if (!bytes_split(&text, '\n', &first) || !is_json(first) || !is_json(text))
        return;
    free(json_difference(first, text));
}

static void escape(bytes_t text)
{
    CLEANUP(buffer_free) buffer_t json = {0};
    CLEANUP(buffer_free) buffer_t printable = {0};
    text_add_json(&json, text);
    text_add_printable(&printable, text);
    assert(is_json(buffer_bytes(&json)) && text_is_clean(buffer_bytes(&printable)));
    assert(!printable.data || !strchr(printable.data, '\033'));
}

static int trust_file(void *context, const char *path, bytes_t payload, fault_t *fault)
{
    (void)context, (void)fault;
    assert(path[0] != '/' && strncmp(path, "../", 3) != 0 && !strstr(path, "/../"));
    assert(payload_size(payload) >= 0);
    return 0;
}

static void read_manifest(bytes_t text)
{
    tree_each(text, trust_file, NULL, &(fault_t){0});
}

static void read_thresholds(bytes_t text)
{
    static const settings_t settings = {.timeout_max_s = 3600, .memory_max_mb = 4096};
    CLEANUP(buffer_free) buffer_t warning = {0};
    fault_t fault = {0};
    json_auto_t *file = thresholds_file_read(&settings, text, &warning, &fault);
    assert(file ? json_is_object(json_object_get(file, "bots")) : fault.message[0]);
}

static void read_settings(bytes_t bytes)
{
    fault_t fault;
    CLEANUP(memory_free) char *text = bytes_string(bytes);
    CLEANUP(buffer_free) buffer_t needs = {0};
    address_t addresses[ADDRESSES_MAX], again;
    json_decref(words_split(text, &fault));
    credential_parse(CREDENTIAL_TOKEN, text, &(credential_t){0}, &fault);
    assert(labels_add(&needs, bytes, &fault) < 0 || !strpbrk(needs.data, "'\",\n"));
    address_parse_list(text, addresses, &fault);
    if (address_parse_own(text, addresses, &fault) == 0)
        assert(address_parse(bytes_of(addresses->text), &again, &fault) == 0 &&
               string_is(again.text, addresses->text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const readers[])(bytes_t) = {read_json,     compare_json,    escape,
                                               read_manifest, read_thresholds, read_settings};
    bytes_t rest = {(const char *)data, size};
    size_t choice = take_byte(&rest) % ARRAY_LEN(readers);
    readers[choice](rest);
    return 0;
}
