/* A token, or a worker's key, as its holder has it:
 *
 *     rfx_SECRET BROKERS      rfw_SECRET BROKERS      64 hexadecimal digits each, and no space
 *
 * BROKERS is the public key of the fleet's brokers. The holder's CURVE keys are derived from the
 * part before it, so that one string is all that another host needs. */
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

/* A new one, which does not know its brokers yet. */
credential_t credential_make(credential_kind_t kind);
/* The caller frees it. */
char *credential_format(const credential_t *self, bytes_t brokers);
/* `text` may be NULL. No message quotes it. */
int credential_parse(credential_kind_t kind, const char *text, credential_t *ret_credential,
                     fault_t *fault);

/* What the fleet keeps of a token's secret. The token may come with or without BROKERS. */
typedef struct {
    char bytes[32];
} token_hash_t;

#define token_hash_bytes(hash) ((bytes_t){(hash).bytes, sizeof((hash).bytes)})

token_hash_t credential_hash(bytes_t token);

/* What to tell the holder of one that the fleet does not accept. */
const char *credential_unknown(credential_kind_t kind);
