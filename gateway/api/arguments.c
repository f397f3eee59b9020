#include "gateway/api/arguments.h"

#include "base/json_bytes.h"
#include "base/json_scan.h"
#include "base/text.h"
#include "proto/json/write.h"

/* Appends a parameter of the path or the query as JSON. A parameter is only text, so its field's
 * type says whether it stands for a string, a number, a flag or a list. */
static void add_parameter(buffer_t *out, const field_t *field, bytes_t text)
{
    field_type_t type = field ? field->type : FIELD_WAIT;
    bool is_word =
        type == FIELD_NUMBER || type == FIELD_REAL || type == FIELD_WAIT || type == FIELD_FLAG;
    if (type == FIELD_LIST) {
        buffer_format(out, "[");
        for (bytes_t item; bytes_split(&text, ',', &item);) {
            json_add_separator(out);
            add_parameter(out, field->inner, item);
        }
        buffer_format(out, "]");
    } else if (type == FIELD_FLAG &&
               (text.size == 0 || bytes_is(text, "1") || bytes_is(text, "True"))) {
        buffer_format(out, "true");
    } else if (type == FIELD_FLAG && (bytes_is(text, "0") || bytes_is(text, "False"))) {
        buffer_format(out, "false");
    } else if (is_word && json_scan_whole(&(json_scan_t){text, 0}, &text) == 0) {
        buffer_add(out, text);
    } else {
        json_add_string(out, text);
    }
}

static void add_parameters(const exchange_t *exchange, buffer_t *out)
{
    const char *name;
    const json_t *value;
    buffer_format(out, "{");
    json_object_foreach (exchange->parameters, name, value) {
        json_add_separator(out);
        json_add_string(out, bytes_of(name));
        buffer_format(out, ":");
        add_parameter(out, field_named(exchange->endpoint.operation->fields, bytes_of(name)),
                      bytes_of_json(value));
    }
    buffer_format(out, "}");
}

/* Returns whether the body is data to pass on, and not JSON arguments. */
static bool is_raw(const exchange_t *exchange)
{
    return exchange->endpoint.take_window || exchange->dialect == DIALECT_BOX_PROXY ||
           exchange->dialect == DIALECT_MCP;
}

static int put_body(exchange_t *exchange, given_fields_t *given)
{
    bytes_t body = text_without_bom(buffer_bytes(&exchange->body)), whole;
    if (is_raw(exchange) || text_trim(body).size == 0)
        return 0;
    json_scan_t scan = {body, JSON_DEPTH_CEILING};
    if (json_scan_whole(&scan, &whole) < 0)
        return fault_set(&exchange->fault, -EINVAL, "the body is not JSON: %s, at byte %zu",
                         scan.problem, scan.offset);
    if (whole.data[0] != '{')
        return fault_set(&exchange->fault, -EINVAL, "the body must be a JSON object");
    return given_put_members(given, whole, &exchange->fault);
}

/* For an operation that makes a token, a session or a worker's key, makes the secret here. A
 * broker is sent only its hash and its public key. */
static void make_secret(exchange_t *exchange, const field_t *fields)
{
    if (!field_of_type(fields, FIELD_OF_SECRET))
        return;
    bool is_token = field_named(fields, bytes_of("secret_hash"));
    exchange->secret = credential_make(is_token ? CREDENTIAL_TOKEN : CREDENTIAL_WORKER);
    token_hash_t hash = credential_hash(bytes_of(exchange->secret.secret));
    if (is_token)
        pack_binary(&exchange->packed, "secret_hash", token_hash_bytes(hash));
    pack_binary(&exchange->packed, "public_key", curve_key_bytes(exchange->secret.public_key));
}

int arguments_read(exchange_t *exchange, const chunk_store_t *store)
{
    given_fields_t given = {exchange->endpoint.operation->fields, exchange->dialect != DIALECT_OWN};
    CLEANUP(buffer_free) buffer_t parameters = {0};
    add_parameters(exchange, &parameters);
    pack_map(&exchange->packed, NULL);
    make_secret(exchange, given.fields);
    int64_t wait_ms;
    if (given_put_members(&given, buffer_bytes(&parameters), &exchange->fault) < 0 ||
        put_body(exchange, &given) < 0 || given_read_wait(&given, &wait_ms, &exchange->fault) < 0 ||
        given_pack(&given, store, &exchange->packed, &exchange->fault) < 0)
        return fault_code(&exchange->fault);
    exchange->wait_until_ms = wait_ms > 0 ? clock_ms() + wait_ms : 0;
    if (!is_raw(exchange))
        buffer_free(&exchange->body);
    exchange->arguments = &exchange->unpacked.data;
    return arguments_check(given.fields, &exchange->packed, &exchange->encoded, &exchange->unpacked,
                           &exchange->fault);
}
