#include "worker/grants/indexes.h"

#include <pthread.h>
#include <pwd.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/text.h"
#include "worker/grants/proxy/host_list.h"
#include "worker/grants/system_python.h"

#define FILE_BYTES_MAX (4 * MIB)

extern const embedded_t indexes_script[];

/* The files that indexes.py reads, by their format. A later file overrides an earlier one. A path
 * is `path` under the value of `variable`, or else under `otherwise`, where ~ is the home. */
static const struct {
    const char *format, *variable, *otherwise, *path;
} places[] = {
    {"netrc", "NETRC", "~/.netrc", ""},
    {"pip", NULL, "/etc/xdg/pip/pip.conf", ""},
    {"pip", NULL, "/etc/pip.conf", ""},
    {"pip", NULL, "~/.pip/pip.conf", ""},
    {"pip", "XDG_CONFIG_HOME", "~/.config", "/pip/pip.conf"},
    {"pip", "PIP_CONFIG_FILE", NULL, ""},
    {"uv", NULL, "/etc/uv/uv.toml", ""},
    {"uv", "XDG_CONFIG_HOME", "~/.config", "/uv/uv.toml"},
    {"uv", "UV_CONFIG_FILE", NULL, ""},
    {"npm", NULL, "/etc/npmrc", ""},
    {"npm", NULL, "/usr/etc/npmrc", ""},
    {"npm", "NPM_CONFIG_GLOBALCONFIG", "/usr/local/etc/npmrc", ""},
    {"npm", "NPM_CONFIG_USERCONFIG", "~/.npmrc", ""},
    {"npm", "npm_config_userconfig", NULL, ""},
    {"cargo", "CARGO_HOME", "~/.cargo", "/config.toml"},
    {"cargo", "CARGO_HOME", "~/.cargo", "/config"},
    {"cargo", "CARGO_HOME", "~/.cargo", "/credentials.toml"},
    {"go", "XDG_CONFIG_HOME", "~/.config", "/go/env"},
    {"go", "GOENV", NULL, ""},
    {"maven", NULL, "/etc/maven/settings.xml", ""},
    {"maven", NULL, "~/.m2/settings.xml", ""},
    {"conda", NULL, "/etc/conda/.condarc", ""},
    {"conda", NULL, "/etc/conda/condarc", ""},
    {"conda", NULL, "/etc/conda/.mambarc", ""},
    {"conda", "XDG_CONFIG_HOME", "~/.config", "/conda/.condarc"},
    {"conda", NULL, "~/.conda/.condarc", ""},
    {"conda", NULL, "~/.condarc", ""},
    {"conda", NULL, "~/.mambarc", ""},
    {"conda", "CONDARC", NULL, ""},
    {"conda", "MAMBARC", NULL, ""},
    {"pem", "SSL_CERT_FILE", NULL, ""},
    {"pem", "REQUESTS_CA_BUNDLE", NULL, ""},
    {"pem", "CURL_CA_BUNDLE", NULL, ""},
    {"pem", "PIP_CERT", NULL, ""},
    {"pem", "NODE_EXTRA_CA_CERTS", NULL, ""},
    {"pem", "CARGO_HTTP_CAINFO", NULL, ""},
    {"pem", "CONDA_SSL_VERIFY", NULL, ""},
    {"pem", "MAMBA_SSL_VERIFY", NULL, ""},
};

struct indexes {
    buffer_t named; /* The hosts that REFLEX_SETUP_HOSTS names. */
    bool is_auto, is_none;
    char *paths[ARRAY_LEN(places)]; /* NULL where a place has no path. */

    pthread_mutex_t lock;
    buffer_t texts[ARRAY_LEN(places)]; /* Each is absent if there is no such file. */
    json_t *made[INDEXES_USE_COUNT];
};

static char *path_of(size_t place, const char *home)
{
    const char *start = places[place].variable ? getenv(places[place].variable) : NULL;
    if (!start || !start[0])
        start = places[place].otherwise;
    if (!start || (start[0] == '~' && !home))
        return NULL;
    bool is_in_home = start[0] == '~';
    return string_format("%s%s%s", is_in_home ? home : "", start + is_in_home, places[place].path);
}

/* Reads the files again, and forgets what was made of them if one has changed. */
static void refresh(indexes_t *self)
{
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        CLEANUP(buffer_free) buffer_t text = {0};
        if (!self->paths[i])
            continue;
        int r = file_read(AT_FDCWD, self->paths[i], FILE_BYTES_MAX, &text, &(fault_t){0});
        if ((r < 0 && r != -ENOENT) ||
            bytes_equal(buffer_bytes(&text), buffer_bytes(&self->texts[i])))
            continue;
        buffer_set(&self->texts[i], buffer_bytes(&text));
        for (size_t use = 0; use < INDEXES_USE_COUNT; use++) {
            json_decref(self->made[use]);
            self->made[use] = NULL;
        }
    }
}

static int read_setting(indexes_t *self, const char *text, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t words = {0};
    if (host_list_add(&words, bytes_of(text ? text : "auto"), fault) < 0)
        return fault_code(fault);
    for (bytes_t rest = buffer_bytes(&words), word; bytes_split(&rest, ' ', &word);) {
        if (bytes_is(word, "auto"))
            self->is_auto = true;
        else if (bytes_is(word, "none"))
            self->is_none = true;
        else
            buffer_join(&self->named, " ", word);
    }
    if (self->is_none && (self->is_auto || self->named.size > 0))
        return fault_set(fault, -EINVAL, "`none` cannot stand beside other words; leave it out");
    return 0;
}

int indexes_new(const settings_t *settings, indexes_t **ret_indexes, fault_t *fault)
{
    indexes_t *self = memory_new(1, sizeof(*self));
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (read_setting(self, settings->setup_hosts, fault) < 0) {
        indexes_destroy(&self);
        return fault_wrap(fault, "REFLEX_SETUP_HOSTS");
    }
    const char *home = getenv("HOME");
    const struct passwd *user = home ? NULL : getpwuid(geteuid());
    for (size_t i = 0; i < ARRAY_LEN(places); i++)
        self->paths[i] = path_of(i, user ? user->pw_dir : home);
    refresh(self);
    *ret_indexes = self;
    return 0;
}

void indexes_destroy(indexes_t **self_p)
{
    indexes_t *self = *self_p;
    if (!self)
        return;
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        free(self->paths[i]);
        buffer_free(&self->texts[i]);
    }
    for (size_t use = 0; use < INDEXES_USE_COUNT; use++)
        json_decref(self->made[use]);
    buffer_free(&self->named);
    memory_free(self_p);
}

static void write_question(const indexes_t *self, indexes_use_t use, const char *wheels_folder,
                           buffer_t *out)
{
    bool has_managers = use == INDEXES_ALL && !self->is_none;
    buffer_format(out,
                  "{\"has_managers\":%s,\"is_auto\":%s,\"named\":", has_managers ? "true" : "false",
                  has_managers && self->is_auto ? "true" : "false");
    text_add_json(out, use == INDEXES_OFFLINE ? bytes_of("") : buffer_bytes(&self->named));
    buffer_format(out, ",\"wheels_folder\":");
    text_add_json(out, bytes_of(wheels_folder));
    buffer_format(out, ",\"files\":[");
    const char *separator = "";
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        if (self->texts[i].size == 0)
            continue;
        buffer_format(out, "%s[\"%s\",", separator, places[i].format);
        text_add_json(out, bytes_of(self->paths[i]));
        buffer_format(out, ",");
        text_add_json(out, text_without_bom(buffer_bytes(&self->texts[i])));
        buffer_format(out, "]");
        separator = ",";
    }
    buffer_format(out, "]}");
}

static int make(indexes_t *self, indexes_use_t use, const char *wheels_folder, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t question = {0};
    CLEANUP(buffer_free) buffer_t answer = {0};
    write_question(self, use, wheels_folder, &question);
    if (system_python_run(indexes_script[0].text, buffer_bytes(&question), &answer, fault) < 0)
        return fault_code(fault);
    self->made[use] = json_loadb(answer.data, answer.size, 0, NULL);
    return self->made[use] ? 0 : fault_set(fault, -EIO, "Python gave no answer");
}

int indexes_read(indexes_t *self, indexes_use_t use, const char *wheels_folder,
                 json_t **ret_indexes, fault_t *fault)
{
    pthread_mutex_lock(&self->lock);
    refresh(self);
    int r = self->made[use] ? 0 : make(self, use, wheels_folder, fault);
    if (r == 0)
        *ret_indexes = json_incref(self->made[use]);
    pthread_mutex_unlock(&self->lock);
    return r < 0 ? fault_wrap(fault, "cannot read the package managers' settings") : 0;
}
