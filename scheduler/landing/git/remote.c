#include "scheduler/landing/git/remote.h"

#include <pwd.h>
#include <sodium.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/git_channel.h"
#include "base/text.h"
#include "rules/project/project.h"

#define BASE64 sodium_base64_VARIANT_ORIGINAL
#define QUOTE_BYTES_MAX 500
/* GitHub wants this user for an app's token, and the other forges take any. */
#define USUAL_USER "x-access-token"
#define SERVER_ERRORS_BYTES_MAX (4 * KIB)
#define VARIABLES_MAX 24

static_assert(COMMAND_FIRST_FD == 3, "the paths below name the descriptors of a command's files");

/* ssh closes the descriptors that it inherits, so it opens those of git, which is its parent. */
#define SSH_COMMAND \
    "GIT_SSH_COMMAND=exec ssh -F /dev/null -o BatchMode=yes -o StrictHostKeyChecking=yes " \
    "-o UpdateHostKeys=no -o LogLevel=ERROR -o PreferredAuthentications=publickey " \
    "-o IdentityAgent=none -o IdentitiesOnly=yes -o IdentityFile=/proc/$PPID/fd/3 " \
    "-o ConnectTimeout=30 -o ServerAliveInterval=15 "
#define SSH_WITH_GIVEN_HOSTS \
    SSH_COMMAND "-o UserKnownHostsFile=/proc/$PPID/fd/4 -o GlobalKnownHostsFile=/dev/null"
#define SSH_WITH_SYSTEM_HOSTS SSH_COMMAND "-o UserKnownHostsFile=/dev/null"

#define SET_SECRET(name) "`reflex secret set " name " --project PROJECT`"

static const char *const proxy_variables[] = {
    "http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY",
};

/* git takes its authorities from the first name of each row, and we from the first that is set. */
static const char *const authority_variables[][3] = {
    {"GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "SSL_CERT_FILE"},
    {"GIT_SSL_CAPATH", "SSL_CERT_DIR"},
};

#define SET_TOKEN SET_SECRET("GIT_TOKEN")
#define FIX_FOR_LOGIN "the remote wants a token that may read and push; give one with " SET_TOKEN
#define FIX_FOR_WRONG_TOKEN \
    "the remote does not accept the project's GIT_TOKEN; give a valid one that may read and push " \
    "with " SET_TOKEN
#define FIX_FOR_KEY \
    "ssh cannot read the key; give a whole private key, as ssh-keygen writes it, " \
    "with " SET_SECRET("GIT_SSH_KEY")
#define FIX_FOR_CERTIFICATE \
    "the remote's certificate is not trusted; name its authority's file in the scheduler's " \
    "SSL_CERT_FILE"

/* The first row whose sign is in what git has said gives the fix. */
static const struct {
    const char *sign;
    int code;
    const char *fix;
} causes[] = {
    {"could not read Username", -EACCES, FIX_FOR_LOGIN},
    {"Authentication failed", -EACCES, FIX_FOR_LOGIN},
    {"returned error: 401", -EACCES, FIX_FOR_LOGIN},
    {"returned error: 403", -EACCES, FIX_FOR_LOGIN},
    {"returned error: 30", -EIO,
     "the remote redirects, and a token is never sent on; set the project's url to the new "
     "address"},
    {"certificate verification failed", -EIO, FIX_FOR_CERTIFICATE},
    {"SSL certificate", -EIO, FIX_FOR_CERTIFICATE},
    {"HOST IDENTIFICATION HAS CHANGED", -EACCES,
     "the remote's host key is not the known one; if its owner has changed it, give the new line "
     "from `ssh-keyscan` with " SET_SECRET("GIT_KNOWN_HOSTS")},
    {"Host key verification failed", -EACCES,
     "the remote's host key is not known; check its line from `ssh-keyscan`, and give that "
     "with " SET_SECRET("GIT_KNOWN_HOSTS")},
    {"Load key", -EACCES, FIX_FOR_KEY},
    {"Permission denied (", -EACCES,
     "the remote does not accept the key; add its public half there, or give another, without a "
     "passphrase, with " SET_SECRET("GIT_SSH_KEY")},
    {"ssh: not found", -EIO, "the scheduler's host has no ssh; install openssh-client there"},
    {"No user exists for uid", -EIO,
     "ssh needs the scheduler's user to have a name; add that user to /etc/passwd"},
    {"dubious ownership", -EACCES,
     "the repository is another user's, whose hooks the scheduler would run; give it to the "
     "scheduler's user, or reach it by SSH"},
    {"does not appear to be a git repository", -EIO,
     "the scheduler finds no repository at the project's url"},
};

/* git says these whatever has happened. */
static const char *const idle_lines[] = {
    "hint:",
    "error: failed to push some refs",
    "fatal: Could not read from remote repository",
    "Please make sure you have the correct access rights",
    "and the repository exists",
    "@@@",
};

/* ssh refuses a key that has CRLF or lacks its last newline, as one that was pasted may. */
static void take_lines(buffer_t *out, bytes_t text)
{
    for (bytes_t rest = text_without_bom(text), line; bytes_split(&rest, '\n', &line);)
        if (text_trim(line).size > 0)
            buffer_format(out, "%.*s\n", BYTES_FORMAT(text_trim(line)));
}

static void wipe(buffer_t *buffer)
{
    if (buffer->data)
        sodium_memzero(buffer->data, buffer->size);
    buffer_free(buffer);
}

static void take_token(remote_t *self, bytes_t given)
{
    const char *colon = memchr(given.data, ':', given.size);
    CLEANUP(wipe) buffer_t login = {0};
    buffer_format(&login, "%s%.*s", colon ? "" : USUAL_USER ":", BYTES_FORMAT(given));
    size_t size = sodium_base64_encoded_len(login.size, BASE64);
    sodium_bin2base64(buffer_reserve(&self->login, size), size, (const unsigned char *)login.data,
                      login.size, BASE64);
    buffer_resize(&self->login, size - 1);
    /* Some forges take the token in the user's place, with an empty password. */
    bytes_t after = colon ? bytes_slice(given, (size_t)(colon + 1 - given.data), SIZE_MAX) : given;
    buffer_set(&self->token, after.size > 0 ? after : bytes_slice(given, 0, given.size - 1));
}

void remote_init(remote_t *self, const mirror_options_t *options)
{
    self->url = string_format("%s", options->url);
    if (options->token.size > 0 && text_trim(options->token).size > 0)
        take_token(self, text_trim(options->token));
    if (options->ssh_key.size > 0)
        take_lines(&self->ssh_key, options->ssh_key);
    if (options->known_hosts.size > 0)
        take_lines(&self->known_hosts, options->known_hosts);
}

void remote_free(remote_t *self)
{
    memory_free(&self->url);
    wipe(&self->token);
    wipe(&self->login);
    wipe(&self->ssh_key);
    wipe(&self->known_hosts);
}

/* What a command needs besides its arguments. */
typedef struct {
    const char *variables[VARIABLES_MAX];
    size_t count;
    bytes_t files[COMMAND_FILES_MAX];
    buffer_t config;
    arena_t arena;
} access_t;

static void access_free(access_t *self)
{
    wipe(&self->config);
    arena_free(&self->arena);
}

static void add_variable(access_t *self, const char *variable)
{
    assert(self->count + 1 < VARIABLES_MAX);
    self->variables[self->count++] = variable;
}

/* Returns whether the scheduler has the variable `ours`, which git then gets as `theirs`. */
static bool pass_on(access_t *self, const char *ours, const char *theirs)
{
    const char *value = ours ? getenv(ours) : NULL;
    if (value && value[0])
        add_variable(self, arena_format(&self->arena, "%s=%s", theirs, value));
    return value && value[0];
}

static int prepare_http(const remote_t *self, bool is_plain, access_t *access, fault_t *fault)
{
    bool is_loopback = project_url_is_loopback(self->url);
    if (self->login.data && is_plain && !is_loopback)
        return fault_set(fault, -EINVAL,
                         "the project's GIT_TOKEN is not sent over plain HTTP, where others could "
                         "read it; give the project an https:// url");
    add_variable(access, is_plain ? "GIT_ALLOW_PROTOCOL=http:https" : "GIT_ALLOW_PROTOCOL=https");
    /* A proxy would reach its own loopback and not ours, and could read a plain request's token. */
    for (size_t i = 0; i < ARRAY_LEN(proxy_variables) && !is_loopback; i++)
        pass_on(access, proxy_variables[i], proxy_variables[i]);
    for (size_t row = 0; row < ARRAY_LEN(authority_variables); row++)
        for (size_t i = 0; i < ARRAY_LEN(authority_variables[row]); i++)
            if (pass_on(access, authority_variables[row][i], authority_variables[row][0]))
                break;
    if (!self->login.data)
        return 0;
    buffer_format(&access->config,
                  "[http]\nfollowRedirects = false\nextraHeader = Authorization: Basic %s\n",
                  self->login.data);
    access->files[0] = buffer_bytes(&access->config);
    add_variable(access, "GIT_CONFIG_GLOBAL=/proc/self/fd/3");
    return 0;
}

static int prepare_ssh(const remote_t *self, access_t *access, fault_t *fault)
{
    if (!self->ssh_key.data)
        return fault_set(fault, -EINVAL,
                         "a remote that is reached by SSH needs a private key; "
                         "give one with " SET_SECRET("GIT_SSH_KEY"));
    if (!strstr(self->ssh_key.data, "PRIVATE KEY-----"))
        return fault_set(fault, -EINVAL, FIX_FOR_KEY);
    add_variable(access, "GIT_ALLOW_PROTOCOL=ssh");
    add_variable(access, "GIT_SSH_VARIANT=ssh");
    add_variable(access, self->known_hosts.data ? SSH_WITH_GIVEN_HOSTS : SSH_WITH_SYSTEM_HOSTS);
    access->files[0] = buffer_bytes(&self->ssh_key);
    access->files[1] = buffer_bytes(&self->known_hosts);
    return 0;
}

void remote_add_fix_for_path(buffer_t *out)
{
    struct passwd entry, *found = NULL;
    char strings[4 * KIB];
    digits_t number = digits_of(geteuid());
    getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &found);
    const char *user = found ? found->pw_name : number.text;
    buffer_format(
        out,
        "the scheduler runs as the user %s, so keep the repository in a folder which that "
        "user can enter, and give it to them with `chown -R %s`",
        user, user);
}

/* Whether root owns the repository at `path`, which may be a work tree's top. */
static bool is_roots(const char *path, arena_t *arena)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == 0 &&
           (stat(arena_format(arena, "%s/.git", path), &status) < 0 || status.st_uid == 0);
}

/* A path's own hooks run as the scheduler's user, so git refuses a repository that another user
 * owns. Root's is excepted here, since root gains nothing by that. */
static int prepare_path(const remote_t *self, const runner_t *runner, access_t *access,
                        fault_t *fault)
{
    const char *path = project_url_path(self->url);
    if (faccessat(AT_FDCWD, path, R_OK | X_OK, 0) < 0 && errno == EACCES) {
        remote_add_fix_for_path(&access->config);
        return fault_set(fault, -EINVAL, "%s cannot be reached; %s", path, access->config.data);
    }
    add_variable(access, "GIT_ALLOW_PROTOCOL=file");
    if (geteuid() == 0 || !is_roots(path, &access->arena))
        return 0;
    const char *file = arena_format(&access->arena, "%s/config", runner->temporary);
    add_variable(access, arena_format(&access->arena, "GIT_CONFIG_GLOBAL=%s", file));
    return file_write(AT_FDCWD, file, O_CREAT | O_TRUNC, bytes_of("[safe]\ndirectory = *\n"),
                      fault);
}

/* Only the URL's own kind of credential is handed over, so the hooks of a path see none. */
static int prepare(const remote_t *self, const runner_t *runner, access_t *access, fault_t *fault)
{
    transport_t transport = project_url_transport(self->url);
    if (transport == TRANSPORT_HTTP || transport == TRANSPORT_HTTPS)
        return prepare_http(self, transport == TRANSPORT_HTTP, access, fault);
    if (transport == TRANSPORT_SSH)
        return prepare_ssh(self, access, fault);
    if (transport == TRANSPORT_PATH)
        return prepare_path(self, runner, access, fault);
    add_variable(access, "GIT_ALLOW_PROTOCOL=git");
    return 0;
}

/* Root's `reflex up` runs the other side of git as the path's owner, and ends it when the session
 * is closed. Our git talks to it over a socket, which it is told to use for the URL. */
static int run_with_server(const remote_t *self, runner_t *runner, const char *const *arguments,
                           answer_t *ret_answer, fault_t *fault)
{
    CLEANUP(git_session_close) git_session_t session = GIT_SESSION_NONE;
    int r = git_channel_ask(project_url_path(self->url), string_is(arguments[1], "push"), &session);
    if (r < 0)
        return fault_set(fault, -EIO, "the fleet's git server cannot be asked: %s%s", strerror(-r),
                         r == -EPIPE ? "; run `reflex down` and `reflex up`" : "");
    CLEANUP(memory_free) char *url = string_format("GIT_CONFIG_VALUE_0=%s", self->url);
    command_t command = {arguments,
                         WORDS("GIT_ALLOW_PROTOCOL=fd", "GIT_CONFIG_COUNT=1",
                               "GIT_CONFIG_KEY_0=url.fd::3.insteadOf", url),
                         .socket_fd = &session.protocol_fd};
    r = runner_run(runner, command, ret_answer, fault);
    char said[SERVER_ERRORS_BYTES_MAX];
    ssize_t size = recv(session.errors_fd, said, sizeof(said), MSG_DONTWAIT);
    buffer_append(&ret_answer->errors, said, MAX(size, 0));
    return r;
}

int remote_run(const remote_t *self, runner_t *runner, const char *const *arguments,
               answer_t *ret_answer, fault_t *fault)
{
    if (project_check_url(bytes_of(self->url), fault) < 0)
        return fault_code(fault);
    if (project_url_path(self->url) && git_channel_exists())
        return run_with_server(self, runner, arguments, ret_answer, fault);
    CLEANUP(access_free) access_t access = {0};
    if (prepare(self, runner, &access, fault) < 0)
        return fault_code(fault);
    command_t command = {arguments, access.variables, .files = {access.files[0], access.files[1]}};
    return runner_run(runner, command, ret_answer, fault);
}

static void mask(buffer_t *text, bytes_t secret)
{
    buffer_t masked = {0};
    bytes_t rest = buffer_bytes(text);
    for (const char *found; secret.size > 0 && rest.size > 0 &&
                            (found = memmem(rest.data, rest.size, secret.data, secret.size));) {
        buffer_append(&masked, rest.data, (size_t)(found - rest.data));
        buffer_add(&masked, bytes_of("***"));
        rest = bytes_slice(rest, (size_t)(found - rest.data) + secret.size, SIZE_MAX);
    }
    buffer_add(&masked, rest);
    wipe(text);
    *text = masked;
}

static bool is_idle(bytes_t line)
{
    for (size_t i = 0; i < ARRAY_LEN(idle_lines); i++)
        if (bytes_is(bytes_slice(line, 0, strlen(idle_lines[i])), idle_lines[i]))
            return true;
    return line.size == 0 || bytes_is(line, "remote:");
}

void remote_quote(const remote_t *self, bytes_t said, buffer_t *out)
{
    CLEANUP(buffer_free) buffer_t masked = {0};
    CLEANUP(buffer_free) buffer_t joined = {0};
    CLEANUP(buffer_free) buffer_t printable = {0};
    buffer_add(&masked, said);
    mask(&masked, buffer_bytes(&self->login));
    mask(&masked, buffer_bytes(&self->token));
    for (bytes_t rest = buffer_bytes(&masked), line; bytes_split(&rest, '\n', &line);)
        if (!is_idle(text_trim(line)))
            buffer_join(&joined, " ", text_trim(line));
    text_add_printable(&printable, joined.size > 0 ? buffer_bytes(&joined) : bytes_of("no reason"));
    if (printable.size > QUOTE_BYTES_MAX)
        buffer_add(out, bytes_of("..."));
    buffer_add(out, text_tail(buffer_bytes(&printable), QUOTE_BYTES_MAX));
}

int remote_explain(const remote_t *self, const answer_t *answer, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t quoted = {0};
    remote_quote(self, buffer_bytes(&answer->errors), &quoted);
    for (size_t i = 0; i < ARRAY_LEN(causes); i++) {
        if (!answer_complains_of(answer, causes[i].sign))
            continue;
        /* git asks for a login in the same words whether it has sent a token or none. */
        bool is_wrong_token = self->login.data && string_is(causes[i].fix, FIX_FOR_LOGIN);
        return fault_set(fault, causes[i].code, "%s (%s)",
                         is_wrong_token ? FIX_FOR_WRONG_TOKEN : causes[i].fix, quoted.data);
    }
    return fault_set(fault, -EIO, "%s", quoted.data);
}
