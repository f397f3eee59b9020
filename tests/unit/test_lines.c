#include <signal.h>

#include "base/file.h"
#include "cli/mcp/lines.h"
#include "unit.h"

#define LINE_BYTES_MAX 8

TEST(test_lines_are_the_same_however_they_arrive)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        int fds[2];
        assert_int_equal(pipe(fds), 0);
        CLEANUP(lines_destroy) lines_t *lines = lines_new(fds[0], -1, LINE_BYTES_MAX);
        CLEANUP(buffer_free) buffer_t seen = {0};
        CLEANUP(buffer_free) buffer_t line = {0};
        bytes_t rest = BYTES("a\n\n \r\n12345678\n123456789 and much more than twice that\nb\r\nc");
        for (lines_read_t result = LINES_NONE; result != LINES_END;) {
            if (rest.size > 0)
                assert_int_equal(fd_write_all(fds[1], random_piece(&rest, &seed, 12)), 0);
            else
                fd_close(&fds[1]);
            result = lines_read(lines, &line);
            if (result == LINES_ONE || result == LINES_TOO_LONG)
                buffer_join(&seen, "|", result == LINES_ONE ? buffer_bytes(&line) : BYTES("long"));
        }
        expect_bytes(round_name(round), buffer_bytes(&seen), BYTES("a|12345678|long|b\r|c"));
        fd_close(&fds[0]);
    }
}

TEST(test_writing_never_blocks)
{
    int fds[2];
    assert_int_equal(pipe(fds), 0);
    CLEANUP(lines_destroy) lines_t *lines = lines_new(-1, fds[1], LINE_BYTES_MAX);
    CLEANUP(buffer_free) buffer_t sent = {0};
    CLEANUP(buffer_free) buffer_t got = {0};
    add_random_text(&sent, &(uint64_t){1}, 2 * MIB);
    lines_write(lines, buffer_bytes(&sent));
    buffer_add(&sent, BYTES("\n"));
    while (got.size < sent.size) {
        assert_int_equal(lines_flush(lines), 0);
        ssize_t size = read(fds[0], buffer_reserve(&got, MIB), MIB);
        assert_true(size > 0);
        buffer_resize(&got, got.size + size);
    }
    expect_bytes("what was read", buffer_bytes(&got), buffer_bytes(&sent));

    signal(SIGPIPE, SIG_IGN);
    fd_close(&fds[0]);
    lines_write(lines, BYTES("unheard"));
    assert_int_equal(lines_flush(lines), -EPIPE);
    assert_int_equal(lines_backlog(lines), 0);
    fd_close(&fds[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lines_are_the_same_however_they_arrive),
        cmocka_unit_test(test_writing_never_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
