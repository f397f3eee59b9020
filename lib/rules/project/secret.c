#include "rules/project/secret.h"

#include <ctype.h>
#include <sodium.h>

#include "base/name.h"
#include "base/settings.h"
#include "base/text.h"

#define NONCE_BYTES crypto_aead_xchacha20poly1305_ietf_NPUBBYTES
#define TAG_BYTES crypto_aead_xchacha20poly1305_ietf_ABYTES
#define HEADER_BYTES (sizeof(((secrets_key_t *)NULL)->id) + NONCE_BYTES)

int secret_check_name(bytes_t name, fault_t *fault)
{
    bool is_valid =
        name.size > 0 && name.size <= NAME_BYTES_MAX && !isdigit((unsigned char)name.data[0]);
    for (size_t i = 0; is_valid && i < name.size; i++)
        is_valid = isalnum((unsigned char)name.data[i]) || name.data[i] == '_';
    if (is_valid)
        return 0;
    return fault_set(fault, -EINVAL,
                     "a secret is named like a variable, as in PAYMENTS_KEY: use up to %d letters, "
                     "digits and underscores, and do not begin with a digit",
                     NAME_BYTES_MAX);
}

int secret_check_value(bytes_t value, fault_t *fault)
{
    if ((int64_t)value.size > SECRET_BYTES_MAX)
        return fault_set(fault, -E2BIG,
                         "a secret may have at most %d KiB; encrypt a larger file in the "
                         "repository, and make its password the secret",
                         (int)(SECRET_BYTES_MAX / KIB));
    if (!text_is_clean(value))
        return fault_set(fault, -EINVAL,
                         "a secret is text, so it must be UTF-8 without NUL; encode "
                         "other data with `base64`");
    if (text_trim(value).size < SECRET_BYTES_MIN)
        return fault_set(fault, -EINVAL,
                         "a secret needs at least %d bytes, since a shorter one cannot be masked "
                         "in what is printed; pass such a value with --setenv, or as an input",
                         SECRET_BYTES_MIN);
    return 0;
}

int secrets_key_parse(const char *text, secrets_key_t *ret_key, fault_t *fault)
{
    if (!text)
        return fault_set(fault, -EINVAL,
                         "the broker has no key for secrets; start every broker with the same "
                         "REFLEX_SECRETS_KEY, which `openssl rand -hex 32` can make");
    bytes_t hex = text_trim(text_without_bom(bytes_of(text)));
    unsigned char master[crypto_kdf_KEYBYTES];
    size_t size;
    if (sodium_hex2bin(master, sizeof(master), hex.data, hex.size, NULL, &size, NULL) < 0 ||
        size != sizeof(master))
        return fault_set(fault, -EINVAL,
                         "REFLEX_SECRETS_KEY, or a local fleet's file secrets.key, must be 64 "
                         "hexadecimal digits, as `openssl rand -hex 32` prints");
    static const char context[crypto_kdf_CONTEXTBYTES + 1] = "rfsecret";
    crypto_kdf_derive_from_key(ret_key->id, sizeof(ret_key->id), 1, context, master);
    crypto_kdf_derive_from_key(ret_key->for_sealing, sizeof(ret_key->for_sealing), 2, context,
                               master);
    crypto_kdf_derive_from_key(ret_key->for_hashing, sizeof(ret_key->for_hashing), 3, context,
                               master);
    return 0;
}

/* The caller frees the text. */
static char *describe(secret_place_t place)
{
    if (place.reflex_id)
        return string_format("reflex %" PRId64 " %.*s", place.reflex_id, BYTES_FORMAT(place.name));
    return string_format("project %" PRId64 " %.*s", place.project_id, BYTES_FORMAT(place.name));
}

void secret_seal(const secrets_key_t *key, secret_place_t place, bytes_t value, buffer_t *out)
{
    CLEANUP(memory_free) char *about = describe(place);
    unsigned char nonce[NONCE_BYTES];
    randombytes_buf(nonce, sizeof(nonce));
    buffer_set(out, secrets_key_id(*key));
    buffer_append(out, nonce, sizeof(nonce));
    crypto_aead_xchacha20poly1305_ietf_encrypt(
        (unsigned char *)buffer_reserve(out, value.size + TAG_BYTES), NULL,
        (const unsigned char *)value.data, value.size, (const unsigned char *)about, strlen(about),
        NULL, nonce, key->for_sealing);
    buffer_resize(out, HEADER_BYTES + value.size + TAG_BYTES);
}

int secret_open(const secrets_key_t *key, secret_place_t place, bytes_t sealed, buffer_t *out,
                fault_t *fault)
{
    if (!bytes_equal(bytes_slice(sealed, 0, sizeof(key->id)), secrets_key_id(*key)))
        return fault_set(fault, -EINVAL,
                         "it was encrypted under another key than the broker's; put back that "
                         "REFLEX_SECRETS_KEY or secrets.key, or set the secret again");
    CLEANUP(memory_free) char *about = describe(place);
    bytes_t encrypted = bytes_slice(sealed, HEADER_BYTES, SIZE_MAX);
    unsigned long long size = 0;
    buffer_free(out);
    if (encrypted.size < TAG_BYTES ||
        crypto_aead_xchacha20poly1305_ietf_decrypt(
            (unsigned char *)buffer_reserve(out, encrypted.size), &size, NULL,
            (const unsigned char *)encrypted.data, encrypted.size, (const unsigned char *)about,
            strlen(about), (const unsigned char *)sealed.data + sizeof(key->id),
            key->for_sealing) < 0)
        return fault_set(fault, -EINVAL, "its row in the database was altered; set it again");
    buffer_resize(out, size);
    return 0;
}
