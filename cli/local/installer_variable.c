#include "cli/local/installer_variable.h"

#include <fnmatch.h>

#include "base/bytes.h"

/* An .npmrc or Maven's settings may take a token from a variable of any name. The usual ones are
 * here. */
static const char patterns[] =
    "HOME XDG_CONFIG_HOME NETRC *_PROXY SSL_CERT_* *_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_* UV_* "
    "*NPM_* "
    "NODE_AUTH_TOKEN CARGO_* GOENV GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB MAVEN_* CONDA* "
    "MAMBA*";

bool installer_variable_is(const char *assignment)
{
    CLEANUP(memory_free) char *name = bytes_string((bytes_t){assignment, strcspn(assignment, "=")});
    CLEANUP(memory_free) char *words = string_format("%s", patterns);
    for (char *rest = words, *pattern; (pattern = strtok_r(rest, " ", &rest));)
        if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}
