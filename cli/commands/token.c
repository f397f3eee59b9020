/* `token create`, `list` and `revoke`. A token's secret is made here, and the fleet is sent only
 * its hash and its public key. */
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

#define NAME_WIDTH 24

static const option_t option_role = {"role", "ROLE", "bot, operator or admin"};

static int command_token_create(invocation_t *invocation)
{
    if (!invocation_option(invocation, &option_role))
        return fault_set(&invocation->fault, -EINVAL, "give --role bot, operator or admin");
    credential_t made = credential_make(CREDENTIAL_TOKEN);
    token_hash_t hash = credential_hash(bytes_of(made.secret));

    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    pack_string(&arguments, "role", invocation_option(invocation, &option_role));
    pack_binary(&arguments, "secret_hash", token_hash_bytes(hash));
    pack_binary(&arguments, "public_key", curve_key_bytes(made.public_key));
    if (invocation_call(invocation, OP_token_create, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    CLEANUP(memory_free)
    char *secret = credential_format(&made, wire_bytes(message_body(reply), "brokers_key"));
    CLEANUP(buffer_free) buffer_t brokers = {0};
    WIRE_EACH (address, message_body(reply), "brokers")
        buffer_join(&brokers, ",", wire_as_bytes(address));
    if (invocation->json) {
        CLEANUP(buffer_free) buffer_t line = {0};
        buffer_format(&line, "{");
        json_add_members(&line, message_body(reply), (const char *[]){"name", "role", NULL});
        json_add_text(&line, "token", bytes_of(secret));
        buffer_format(&line, "}");
        json_print(&line);
    } else {
        puts(secret);
        terminal_note("its holder sets REFLEX_TOKEN to that; it cannot be shown again");
        if (brokers.data)
            terminal_note("on another host, also REFLEX_BROKER=%s", brokers.data);
    }
    return STATUS_OK;
}

COMMAND(token_create) = {
    .name = "token create",
    .arguments = "NAME",
    .options = OPTIONS(&option_role),
    .summary = "Make a token for a bot or a person",
    .help = "It is shown once. Its holder sets REFLEX_TOKEN to it.\n\n"
            "  reflex token create nightly --role bot\n",
    .position = 380,
    .run = command_token_create,
};

static void print_token(wire_t *token)
{
    terminal_cell(BOLD, wire_bytes(token, "name"), NAME_WIDTH, true);
    terminal_print(PLAIN, "  %-10.*s%.*s", WIRE_FORMAT(token, "role"),
                   WIRE_FORMAT(token, "created_at"));
    if (wire_get(token, "revoked_at"))
        terminal_print(RED, "  revoked %.*s", WIRE_FORMAT(token, "revoked_at"));
    putchar('\n');
}

static int command_token_list(invocation_t *invocation)
{
    CLEANUP(listing_free) listing_t tokens = {0};
    int r = listing_fetch(&tokens, &invocation->session, OP_token_list, BYTES_NONE, SIZE_MAX,
                          &invocation->fault);
    for (size_t i = 0; r == 0 && i < tokens.count; i++)
        (invocation->json ? json_print_wire : print_token)(tokens.items[i]);
    return r;
}

COMMAND(token_list) = {
    .name = "token list",
    .summary = "List the tokens",
    .help = "  reflex token list\n",
    .position = 390,
    .run = command_token_list,
};

static int command_token_revoke(invocation_t *invocation)
{
    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    if (invocation_call(invocation, OP_token_revoke, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
    if (invocation->json)
        json_print_wire(message_body(reply));
    else
        terminal_print(PLAIN, "The token %s %s.\n", invocation->arguments[0],
                       wire_bool(message_body(reply), "changed") ? "is revoked"
                                                                 : "was revoked already");
    return STATUS_OK;
}

COMMAND(token_revoke) = {
    .name = "token revoke",
    .arguments = "NAME",
    .options = OPTIONS(&option_reason),
    .summary = "Make a token useless",
    .help = "  reflex token revoke nightly\n",
    .position = 400,
    .run = command_token_revoke,
};
