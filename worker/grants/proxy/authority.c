#include "worker/grants/proxy/authority.h"

#include <arpa/inet.h>
#include <gnutls/x509.h>
#include <sodium.h>
#include <time.h>

#define DAY_S ((time_t)24 * 3600)
#define VALID_DAYS 30
#define SERIAL_BYTES 16
#define KEY_ID_BYTES_MAX 64

struct authority {
    gnutls_x509_privkey_t key, server_key;
    gnutls_x509_crt_t certificate;
    char *certificate_text, *server_key_text;
};

static char *take_text(gnutls_datum_t datum)
{
    char *text = bytes_string((bytes_t){(const char *)datum.data, datum.size});
    gnutls_free(datum.data);
    return text;
}

static bool make_key(gnutls_x509_privkey_t *ret_key)
{
    return gnutls_x509_privkey_init(ret_key) == 0 &&
           gnutls_x509_privkey_generate(*ret_key, GNUTLS_PK_ECDSA,
                                        GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0) == 0;
}

static bool describe(gnutls_x509_crt_t certificate, gnutls_x509_privkey_t key, const char *name,
                     bool is_authority)
{
    unsigned char serial[SERIAL_BYTES], id[KEY_ID_BYTES_MAX];
    size_t id_size = sizeof(id);
    randombytes_buf(serial, sizeof(serial));
    serial[0] = 1; /* A serial number must be positive, and have no leading zero. */
    time_t now = time(NULL);
    unsigned usage = is_authority ? GNUTLS_KEY_KEY_CERT_SIGN : GNUTLS_KEY_DIGITAL_SIGNATURE;
    return gnutls_x509_crt_set_version(certificate, 3) == 0 &&
           gnutls_x509_crt_set_serial(certificate, serial, sizeof(serial)) == 0 &&
           gnutls_x509_crt_set_activation_time(certificate, now - DAY_S) == 0 &&
           gnutls_x509_crt_set_expiration_time(certificate, now + VALID_DAYS * DAY_S) == 0 &&
           gnutls_x509_crt_set_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, name,
                                         strlen(name)) == 0 &&
           gnutls_x509_crt_set_key(certificate, key) == 0 &&
           gnutls_x509_crt_set_basic_constraints(certificate, is_authority, -1) == 0 &&
           gnutls_x509_crt_set_key_usage(certificate, usage) == 0 &&
           gnutls_x509_crt_get_key_id(certificate, 0, id, &id_size) == 0 &&
           gnutls_x509_crt_set_subject_key_id(certificate, id, id_size) == 0;
}

/* Returns the certificate's PEM text, or NULL. Strict verifiers, such as Python 3.13's, want the
 * identifier of the authority's key. */
static char *sign(const authority_t *self, gnutls_x509_crt_t certificate)
{
    unsigned char id[KEY_ID_BYTES_MAX];
    size_t id_size = sizeof(id);
    gnutls_datum_t text;
    if (gnutls_x509_crt_get_key_id(self->certificate, 0, id, &id_size) < 0 ||
        gnutls_x509_crt_set_authority_key_id(certificate, id, id_size) < 0 ||
        gnutls_x509_crt_sign2(certificate, self->certificate, self->key, GNUTLS_DIG_SHA256, 0) <
            0 ||
        gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &text) < 0)
        return NULL;
    return take_text(text);
}

int authority_new(authority_t **ret_authority, fault_t *fault)
{
    authority_t *self = memory_new(1, sizeof(*self));
    gnutls_datum_t key;
    if (make_key(&self->key) && make_key(&self->server_key) &&
        gnutls_x509_crt_init(&self->certificate) == 0 &&
        describe(self->certificate, self->key, "Reflex Fleet set-up authority", true) &&
        (self->certificate_text = sign(self, self->certificate)) &&
        gnutls_x509_privkey_export2(self->server_key, GNUTLS_X509_FMT_PEM, &key) == 0) {
        self->server_key_text = take_text(key);
        *ret_authority = self;
        return 0;
    }
    authority_destroy(&self);
    return fault_set(fault, -EIO, "GnuTLS cannot make the proxy's certificate");
}

void authority_destroy(authority_t **self_p)
{
    authority_t *self = *self_p;
    if (!self)
        return;
    gnutls_x509_privkey_deinit(self->key);
    gnutls_x509_privkey_deinit(self->server_key);
    gnutls_x509_crt_deinit(self->certificate);
    free(self->certificate_text);
    free(self->server_key_text);
    memory_free(self_p);
}

const char *authority_certificate(const authority_t *self)
{
    return self->certificate_text;
}

const char *authority_server_key(const authority_t *self)
{
    return self->server_key_text;
}

static bool set_host(gnutls_x509_crt_t certificate, const char *host)
{
    bool is_ipv6 = host[0] == '[';
    CLEANUP(memory_free)
    char *bare = bytes_string((bytes_t){host + is_ipv6, strcspn(host + is_ipv6, "]")});
    struct in6_addr address;
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, bare, &address) == 1)
        return gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS, &address,
                                                    is_ipv6 ? sizeof(address) : sizeof(in_addr_t),
                                                    GNUTLS_FSAN_SET) == 0;
    return gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_DNSNAME, host, strlen(host),
                                                GNUTLS_FSAN_SET) == 0;
}

char *authority_issue(const authority_t *self, const char *host)
{
    gnutls_x509_crt_t certificate = NULL;
    bool is_described =
        gnutls_x509_crt_init(&certificate) == 0 &&
        describe(certificate, self->server_key, "Reflex Fleet set-up proxy", false) &&
        gnutls_x509_crt_set_key_purpose_oid(certificate, GNUTLS_KP_TLS_WWW_SERVER, 0) == 0 &&
        set_host(certificate, host);
    char *text = is_described ? sign(self, certificate) : NULL;
    gnutls_x509_crt_deinit(certificate);
    return text;
}
