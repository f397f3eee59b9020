/* The certificate authority of one set-up's proxy. The set-up trusts it, so the proxy can read each
 * HTTPS request, judge it and add credentials. Its keys are made for that set-up, and never leave
 * the worker's memory. Any thread may call authority_issue(). */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

typedef struct authority authority_t;

int authority_new(authority_t **ret_authority, fault_t *fault);
void authority_destroy(authority_t **self_p);

/* These return PEM text: the certificate for the cell to trust, and the key of every certificate
 * that authority_issue() makes. */
const char *authority_certificate(const authority_t *self);
const char *authority_server_key(const authority_t *self);

/* Returns a server's certificate for a host's name or address as PEM text, which the caller frees;
 * or NULL. */
char *authority_issue(const authority_t *self, const char *host);
