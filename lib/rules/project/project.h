/* What a project's settings may be. Each check returns -EINVAL with a message that says what to
 * write instead. Pure. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

/* Accepts an absolute path, or a URL that git reaches by HTTP, SSH or its own protocol. Every
 * operator can read a project's URL, so one with credentials is refused, and is not quoted. */
int project_check_url(bytes_t url, fault_t *fault);

typedef enum {
    TRANSPORT_PATH,
    TRANSPORT_HTTP,
    TRANSPORT_HTTPS,
    TRANSPORT_SSH,
    TRANSPORT_GIT,
} transport_t;

/* These take a URL that project_check_url() accepts. */
transport_t project_url_transport(const char *url);
/* Returns the folder that the URL names, or NULL if it names a host. */
const char *project_url_path(const char *url);
/* Whether it is an HTTP or HTTPS URL of this host's loopback interface. */
bool project_url_is_loopback(const char *url);

/* Whether a secret of this name is a credential for the project's remote, which no test may have.
 */
bool project_secret_is_for_git(const char *name);

/* These are the rules of `git check-ref-format --branch`. */
int project_check_branch(bytes_t branch, fault_t *fault);
/* Accepts HOST or HOST:PORT, as reflex.yaml does. */
int project_check_host(bytes_t host, fault_t *fault);
