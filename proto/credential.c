#include "proto/credential.h"

#include <sodium.h>

#define PREFIX_BYTES 4
#define DIGITS ((size_t)2 * CURVE_KEY_BYTES)
#define SECRET_BYTES (PREFIX_BYTES + DIGITS)

/* The prefix lets secret scanners, ours among them, recognise a credential that has leaked. */
static const struct {
    const char *prefix, *setting, *source;
} kinds[] = {
    [CREDENTIAL_TOKEN] = {"rfx_", "REFLEX_TOKEN", "reflex token create"},
    [CREDENTIAL_WORKER] = {"rfw_", "REFLEX_WORKER_KEY", "reflex worker enroll"},
};

/* The keys are derived with SHA-512, so the SHA-256 of the secret that the database keeps reveals
 * nothing about them. */
static void derive_keys(credential_t *self)
{
    unsigned char seed[crypto_hash_sha512_BYTES];
    crypto_hash_sha512(seed, (const unsigned char *)self->secret, SECRET_BYTES);
    crypto_box_seed_keypair(self->public_key.bytes, self->secret_key.bytes, seed);
}

credential_t credential_make(credential_kind_t kind)
{
    credential_t self = {0};
    unsigned char random[CURVE_KEY_BYTES];
    randombytes_buf(random, sizeof(random));
    memcpy(self.secret, kinds[kind].prefix, PREFIX_BYTES);
    sodium_bin2hex(self.secret + PREFIX_BYTES, DIGITS + 1, random, sizeof(random));
    derive_keys(&self);
    return self;
}

char *credential_format(const credential_t *self, bytes_t brokers)
{
    char digits[DIGITS + 1] = "";
    sodium_bin2hex(digits, sizeof(digits), (const unsigned char *)brokers.data,
                   MIN(brokers.size, CURVE_KEY_BYTES));
    return string_format("%s%s", self->secret, digits);
}

int credential_parse(credential_kind_t kind, const char *text, credential_t *ret_credential,
                     fault_t *fault)
{
    if (!text)
        return fault_set(fault, -EINVAL, "a broker at a tcp:// address needs %s; `%s` makes one",
                         kinds[kind].setting, kinds[kind].source);
    if (strncmp(text, kinds[kind].prefix, PREFIX_BYTES) != 0)
        return fault_set(fault, -EINVAL, "%s must begin with %s; `%s` makes one",
                         kinds[kind].setting, kinds[kind].prefix, kinds[kind].source);
    if (strspn(text + PREFIX_BYTES, "0123456789abcdef") != 2 * DIGITS ||
        text[SECRET_BYTES + DIGITS])
        return fault_set(fault, -EINVAL,
                         "%s must be %s and %zu hexadecimal digits, as `%s` printed it; this one "
                         "has %zu characters in all",
                         kinds[kind].setting, kinds[kind].prefix, 2 * DIGITS, kinds[kind].source,
                         strlen(text));
    credential_t self = {0};
    memcpy(self.secret, text, SECRET_BYTES);
    sodium_hex2bin(self.brokers.bytes, CURVE_KEY_BYTES, text + SECRET_BYTES, DIGITS, NULL, NULL,
                   NULL);
    derive_keys(&self);
    *ret_credential = self;
    return 0;
}

token_hash_t credential_hash(bytes_t token)
{
    token_hash_t hash;
    size_t size = token.size == SECRET_BYTES + DIGITS ? SECRET_BYTES : token.size;
    crypto_hash_sha256((unsigned char *)hash.bytes,
                       (const unsigned char *)(token.data ? token.data : ""), size);
    return hash;
}

const char *credential_unknown(credential_kind_t kind)
{
    return kind == CREDENTIAL_TOKEN
               ? "this fleet does not know the token, or has revoked it; correct REFLEX_TOKEN"
               : "this fleet does not know the worker's key, or has revoked it; `reflex worker "
                 "enroll` makes a new REFLEX_WORKER_KEY";
}
