/* token create, list and revoke. */
#include <sodium.h>

#include "cli/command.h"
#include "cli/listing.h"
#include "cli/view/json.h"
#include "cli/view/terminal.h"

/* By which scanners, ours among them, know one that has leaked. */
#define PREFIX "rfx_"
#define SECRET_BYTES 32
#define NAME_WIDTH 24

int command_token_create(invocation_t *invocation)
{
    if (!invocation->options[OPTION_ROLE])
        return fault_set(&invocation->fault, -EINVAL, "give --role bot, operator or admin");
    unsigned char random[SECRET_BYTES], hash[crypto_hash_sha256_BYTES];
    char secret[sizeof(PREFIX) + 2 * sizeof(random)] = PREFIX;
    randombytes_buf(random, sizeof(random));
    sodium_bin2hex(secret + strlen(PREFIX), 2 * sizeof(random) + 1, random, sizeof(random));
    crypto_hash_sha256(hash, (const unsigned char *)secret, strlen(secret));

    CLEANUP(packer_free) packer_t arguments = {0};
    CLEANUP(message_destroy) message_t *reply = NULL;
    pack_map(&arguments, NULL);
    pack_string(&arguments, "name", invocation->arguments[0]);
    pack_string(&arguments, "role", invocation->options[OPTION_ROLE]);
    pack_binary(&arguments, "secret_hash", (bytes_t){(const char *)hash, sizeof(hash)});
    if (invocation_call(invocation, OP_token_create, &arguments, &reply) < 0)
        return fault_code(&invocation->fault);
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
    }
    return STATUS_OK;
}

static void print_token(wire_t *token)
{
    terminal_cell(BOLD, wire_bytes(token, "name"), NAME_WIDTH, true);
    terminal_print(PLAIN, "  %-10.*s%.*s", WIRE_FORMAT(token, "role"),
                   WIRE_FORMAT(token, "created_at"));
    if (wire_get(token, "revoked_at"))
        terminal_print(RED, "  revoked %.*s", WIRE_FORMAT(token, "revoked_at"));
    putchar('\n');
}

int command_token_list(invocation_t *invocation)
{
    CLEANUP(listing_free) listing_t tokens = {0};
    int r = listing_fetch(&tokens, &invocation->session, OP_token_list, BYTES_NONE, SIZE_MAX,
                          &invocation->fault);
    for (size_t i = 0; r == 0 && i < tokens.count; i++)
        (invocation->json ? json_print_wire : print_token)(tokens.items[i]);
    return r;
}

int command_token_revoke(invocation_t *invocation)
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
