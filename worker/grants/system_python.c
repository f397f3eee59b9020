#include "worker/grants/system_python.h"

#include <poll.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/spawn.h"

#define SILENCE_MS_MAX 120000
#define READ_BYTES (16 * KIB)

int system_python_run(const char *script, bytes_t input, buffer_t *out, fault_t *fault)
{
    CLEANUP(fd_close) int input_fd = memfd_create("input", MFD_CLOEXEC);
    CLEANUP(fd_close) int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    int ends[2];
    if (input_fd < 0 || null_fd < 0 || fd_write_all(input_fd, input) < 0 ||
        lseek(input_fd, 0, SEEK_SET) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return fault_errno(fault, "cannot prepare to start %s", PYTHON_PATH);
    CLEANUP(fd_close) int output_fd = ends[0];
    CLEANUP(spawn_end) pid_t python = 0;
    char *arguments[] = {PYTHON_PATH, "-I", "-X", "utf8", "-c", (char *)script, NULL};
    int r = spawn(PYTHON_PATH, arguments, environ, (int[]){input_fd, ends[1], null_fd}, &python);
    fd_close(&ends[1]);
    if (r < 0)
        return fault_set(fault, r, "cannot start %s: %s", PYTHON_PATH, strerror(-r));
    while (poll(&(struct pollfd){output_fd, POLLIN}, 1, SILENCE_MS_MAX) != 0) {
        ssize_t size = read(output_fd, buffer_reserve(out, READ_BYTES), READ_BYTES);
        buffer_resize(out, out->size + MAX(size, 0));
        if (size <= 0)
            return 0;
    }
    return fault_set(fault, -ETIMEDOUT, "%s did not answer", PYTHON_PATH);
}
