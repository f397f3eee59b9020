/* Makes and parses credentials. A credential is a client's token or a worker's key, and its holder
 * has it as one string:
 *
 *     rfx_SECRET BROKERS      rfw_SECRET BROKERS      64 hexadecimal digits each, and no space
 *
 * BROKERS is the public key of the fleet's brokers. The holder's CURVE keys are derived from the
 * part before BROKERS, so that one string is all that another host needs. The command and the
 * gateway make credentials, and a broker stores only a hash and a public key for each. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

#define CURVE_KEY_BYTES 32

typedef struct {
    unsigned char bytes[CURVE_KEY_BYTES];
} curve_key_t;

#define curve_key_bytes(key) ((bytes_t){(const char *)(key).bytes, CURVE_KEY_BYTES})

typedef enum {
    CREDENTIAL_TOKEN,
    CREDENTIAL_WORKER,
} credential_kind_t;

typedef struct {
    curve_key_t public_key, secret_key, brokers;
    char secret[4 + 2 * CURVE_KEY_BYTES + 1]; /* with its prefix */
} credential_t;

/* Makes a new random credential. Its `brokers` is not filled in. */
credential_t credential_make(credential_kind_t kind);
/* Returns the credential as its holder writes it, with `brokers` as the brokers' public key. The
 * caller frees it. */
char *credential_format(const credential_t *self, bytes_t brokers);
/* Parses a credential. A null `text` gives an error that names the missing setting. No error
 * message quotes the text. */
int credential_parse(credential_kind_t kind, const char *text, credential_t *ret_credential,
                     fault_t *fault);

/* The hash of a token's secret, which is all that the database keeps of it. The hash is the same
 * whether the token is given with or without BROKERS. */
typedef struct {
    char bytes[32];
} token_hash_t;

#define token_hash_bytes(hash) ((bytes_t){(hash).bytes, sizeof((hash).bytes)})

token_hash_t credential_hash(bytes_t token);

/* Returns the message for the holder of a credential that the fleet does not accept. */
const char *credential_unknown(credential_kind_t kind);
