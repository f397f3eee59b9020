/* A request, as lines: its method, its path, one parameter's name and value; and then its body. */
#include "base/json_scan.h"
#include "fuzz.h"
#include "gateway/api/arguments.h"
#include "gateway/api/endpoints.h"

static int discard(void *context, bytes_t chunk, fault_t *fault)
{
    (void)context, (void)chunk, (void)fault;
    return 0;
}

static int read_request(bytes_t rest, exchange_t *exchange)
{
    bytes_t lines[4] = {0};
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        bytes_split(&rest, '\n', &lines[i]);
    CLEANUP(memory_free) char *method = bytes_string(lines[0]);
    CLEANUP(memory_free) char *path = bytes_string(lines[1]);
    buffer_add(&exchange->body, rest);
    if (endpoints_find(method, path, exchange) < 0 ||
        (lines[2].size > 0 && endpoints_add_parameter(exchange, lines[2], lines[3]) < 0))
        return -EINVAL;
    return arguments_read(exchange, &(chunk_store_t){discard});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(exchange_free) exchange_t exchange = {.parameters = json_object()};
    if (read_request((bytes_t){(const char *)data, size}, &exchange) == 0) {
        assert(exchange.arguments);
        return 0;
    }
    exchange_fail(&exchange);
    assert(exchange.status >= 400 && exchange.status < 500);
    assert(json_scan_whole(&(json_scan_t){buffer_bytes(&exchange.out), 2}, NULL) == 0);
    return 0;
}
