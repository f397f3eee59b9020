/* Decides what a proxy does with a cell's request: where it goes, whether it may go, and which of
 * the worker's credentials it gets. These functions are pure, and the cell controls their text.
 *
 * A request is judged and sent by the same URL, which is written anew from the parts that libcurl
 * found. So no spelling can mean one host here and another to libcurl. */
#pragma once
#include <jansson.h>

#include "worker/grants/proxy/host_list.h"

/* The proxy itself answers for the names under this domain. */
#define OWN_DOMAIN ".reflex.internal"
#define WHEELS_HOST "wheels" OWN_DOMAIN

typedef struct {
    buffer_t hosts; /* see host_list.h */
    /* This is from indexes_read() for a set-up, and NULL for tests and for a reflex. */
    json_t *indexes;
} policy_t;

/* Starts as {0}. */
typedef struct {
    char *url;        /* SCHEME://HOST:PORT/PATH[?QUERY], with no user and no dot segments */
    const char *path; /* This is the end of `url`, from its path on. */
    char host[HOST_BYTES_MAX + 1];
    int port;
    bool is_tls;
} target_t;

/* Returns false unless `url` is an HTTP or HTTPS URL with a well-formed host. */
bool target_parse(target_t *self, const char *url);
/* Reads the head of a CONNECT request. */
bool target_parse_connect(target_t *self, bytes_t head);
void target_free(target_t *self);

typedef enum {
    DECISION_MALFORMED,
    DECISION_UNLISTED,
    DECISION_NOT_A_DOWNLOAD,
    DECISION_WHEELS, /* It asks for a folder of wheels on the worker. */
    DECISION_FORWARD,
} decision_t;

/* Starts as {0}. */
typedef struct {
    decision_t decision;
    target_t target;
    const char *authorization; /* The worker's value for that header, or NULL. */
    bool has_secrets;          /* That value or the URL is one that the cell must not see. */
} forwarding_t;

/* The caller frees `ret_forwarding->target`. `content_type` may be NULL. */
void policy_decide(const policy_t *self, const char *method, const char *url,
                   const char *content_type, forwarding_t *ret_forwarding);
bool policy_admits_connect(const policy_t *self, const target_t *target);

/* These say whether a header of the cell's request, or of the server's response, is passed on. */
bool policy_sends_header(const policy_t *self, const forwarding_t *forwarding, const char *name,
                         const char *value);
bool policy_returns_header(const forwarding_t *forwarding, const char *name);

/* Whether a response's body is masked. A package is not, since its hash must hold whatever bytes it
 * happens to have. `content_type` may be NULL. */
bool policy_masks_body(const forwarding_t *forwarding, const char *content_type);
/* Overwrites each of the worker's credentials in `text`, from `start` on. Returns how many bytes at
 * the end must be held back, since what follows could complete a credential. */
size_t policy_mask(const policy_t *self, buffer_t *text, size_t start);
