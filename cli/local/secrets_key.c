#include "cli/local/secrets_key.h"

#include <sodium.h>

#include "base/file.h"
#include "base/text.h"

static char *path_of(const char *folder)
{
    return string_format("%s/" SECRETS_KEY_FILE, folder);
}

int secrets_key_read(const char *folder, buffer_t *out, fault_t *fault)
{
    CLEANUP(memory_free) char *path = path_of(folder);
    int r = file_read(AT_FDCWD, path, KIB, out, fault);
    return r == -ENOENT ? 0 : r;
}

static int flush(const char *path, fault_t *fault)
{
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 || fsync(fd) < 0 ? fault_errno(fault, "cannot write %s", path) : 0;
}

int secrets_key_install(const char *folder, bytes_t key, fault_t *fault)
{
    CLEANUP(memory_free) char *path = path_of(folder);
    CLEANUP(buffer_free) buffer_t present = {0};
    if (secrets_key_read(folder, &present, fault) < 0)
        return fault_code(fault);
    if (bytes_equal(text_trim(buffer_bytes(&present)), text_trim(key)))
        return 0;
    if (present.size > 0)
        return fault_set(fault, -EEXIST, "%s is another key for secrets; move it aside", path);
    if (file_replace(path, 0600, key, fault) < 0 || flush(path, fault) < 0 ||
        flush(folder, fault) < 0)
        return fault_code(fault);
    return 1;
}

void secrets_key_remove(const char *folder)
{
    CLEANUP(memory_free) char *path = path_of(folder);
    unlink(path);
}

int secrets_key_export(const char *folder, const settings_t *settings, fault_t *fault)
{
    if (settings->secrets_key)
        return 0;
    CLEANUP(buffer_free) buffer_t key = {0};
    if (secrets_key_read(folder, &key, fault) < 0)
        return fault_code(fault);
    if (key.size == 0 && !settings->database_url) {
        unsigned char random[crypto_kdf_KEYBYTES];
        char hex[2 * sizeof(random) + 1];
        crypto_kdf_keygen(random);
        buffer_format(&key, "%s\n", sodium_bin2hex(hex, sizeof(hex), random, sizeof(random)));
        if (secrets_key_install(folder, buffer_bytes(&key), fault) < 0)
            return fault_code(fault);
    }
    if (key.size > 0)
        setenv("REFLEX_SECRETS_KEY", key.data, true);
    return 0;
}
