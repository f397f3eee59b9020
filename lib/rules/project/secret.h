/* What a secret may be, and how it is encrypted for the database. Pure, but for its random nonces.
 *
 * The key is the setting REFLEX_SECRETS_KEY, which the database never sees. A sealed secret is
 *
 *     the key's id | a nonce | the value, encrypted with XChaCha20-Poly1305
 *
 * The key's id tells a wrong key from a damaged row. The secret's holder and name are
 * authenticated with the value, so whoever can write to the database cannot move a sealed value to
 * a project or a reflex that would show it. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

/* Neither function's message quotes what it refuses, since a mistyped name may be a value. */
int secret_check_name(bytes_t name, fault_t *fault);
int secret_check_value(bytes_t value, fault_t *fault);

/* These are all derived from the setting, so that no key has two uses. */
typedef struct {
    unsigned char id[16];
    unsigned char for_sealing[32];
    unsigned char
        for_hashing[32]; /* For a hash that must not let anyone test guesses at a value. */
} secrets_key_t;

#define secrets_key_id(key) ((bytes_t){(const char *)(key).id, sizeof((key).id)})

/* `text` is the setting. If it is NULL, the error says how to make one. */
int secrets_key_parse(const char *text, secrets_key_t *ret_key, fault_t *fault);

/* Which secret a value is. Its holder is a project or a reflex, and the other id is 0. */
typedef struct {
    int64_t project_id;
    bytes_t name;
    int64_t reflex_id;
} secret_place_t;

/* Both replace the contents of `out`. */
void secret_seal(const secrets_key_t *key, secret_place_t place, bytes_t value, buffer_t *out);
int secret_open(const secrets_key_t *key, secret_place_t place, bytes_t sealed, buffer_t *out,
                fault_t *fault);
