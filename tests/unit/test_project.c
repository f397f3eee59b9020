#include "base/settings.h"
#include "rules/project/project.h"
#include "rules/project/secret.h"
#include "unit.h"

#define KEY_A "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
#define KEY_B "ff0102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

TEST(test_what_is_accepted)
{
    static const struct {
        int (*check)(bytes_t text, fault_t *fault);
        const char *text, *refusal;
    } rows[] = {
        {project_check_url, "https://git.example.com:8443/shop.git"},
        {project_check_url, "HTTP://[::1]/shop"},
        {project_check_url, "ssh://git@example.com:22/shop.git"},
        {project_check_url, "git@example.com:team/shop.git"},
        {project_check_url, "/srv/git/my shop"},
        {project_check_url, "file:///srv/shop"},
        {project_check_url, "https://ana:hunter22@example.com/shop", "no password"},
        {project_check_url, "https://ana:hunter22/x@example.com/shop", "no password"},
        {project_check_url, "https://hunter22@example.com/shop", "no password"},
        {project_check_url, "https://example.com/shop?token=hunter22", "no password"},
        {project_check_url, "ssh://ana:hunter22@example.com/shop", "no password"},
        {project_check_url, "ana:hunter22@example.com:shop", "no password"},
        {project_check_url, "ftp://ana:hunter22@example.com/shop", "is written as"},
        {project_check_url, "../shop", "absolute path"},
        {project_check_url, "helper::address", "is written as"},
        {project_check_url, "-option:shop", "is written as"},
        {project_check_url, "ssh://git@-option/shop", "is written as"},
        {project_check_url, "https://", "is written as"},
        {project_check_url, "/srv/shop\n", "is written as"},
        {project_check_branch, "release/1.x"},
        {project_check_branch, "a..b", "git allows no"},
        {project_check_branch, "-a", "git allows no"},
        {project_check_branch, "a b", "git allows no"},
        {project_check_branch, "a//b", "git allows no"},
        {project_check_branch, "a/", "git allows no"},
        {project_check_branch, "a.lock/b", "git allows no"},
        {project_check_branch, "a/.b", "git allows no"},
        {project_check_host, "API.example.com"},
        {project_check_host, "localhost:65535"},
        {project_check_host, "", "not a host"},
        {project_check_host, "a:65536", "not a host"},
        {project_check_host, "a b", "not a host"},
        {project_check_host, "*.example.com", "not a host"},
        {project_check_host, "https://ana:hunter22@example.com", "not a host"},
        {secret_check_name, "_PAYMENTS_key2"},
        {secret_check_name, "", "like a variable"},
        {secret_check_name, "2FA", "like a variable"},
        {secret_check_name, "KEY=hunter22", "like a variable"},
        {secret_check_value, "hunter22"},
        {secret_check_value, "  hunter2  ", "at least 8"},
        {secret_check_value, "hunter22\xff", "base64"},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault = {0};
        expect_int(row->text, row->check(bytes_of(row->text), &fault), row->refusal ? -EINVAL : 0);
        if (row->refusal)
            expect_mention(row->text, fault.message, row->refusal);
        expect(row->text, !strstr(fault.message, "hunter2"));
    }
}

TEST(test_keys)
{
    secrets_key_t plain, saved;
    fault_t fault;
    assert_int_equal(secrets_key_parse(KEY_A, &plain, &fault), 0);
    assert_int_equal(secrets_key_parse("\xef\xbb\xbf" KEY_A "\r\n", &saved, &fault), 0);
    assert_memory_equal(&plain, &saved, sizeof(plain));
    assert_memory_not_equal(plain.for_sealing, plain.for_hashing, sizeof(plain.for_sealing));

    static const char *const bad[] = {NULL, "", "0102", KEY_A "00", KEY_A "z", "a passphrase"};
    for (EACH_ROW(text, bad)) {
        assert_int_equal(secrets_key_parse(*text, &plain, &fault), -EINVAL);
        expect_mention("a bad key", fault.message, "openssl rand -hex 32");
    }
}

TEST(test_a_value_opens_only_whole_and_in_its_place_and_with_its_key)
{
    secrets_key_t key, other;
    fault_t fault;
    secrets_key_parse(KEY_A, &key, &fault);
    secrets_key_parse(KEY_B, &other, &fault);
    secret_place_t place = {7, BYTES("KEY")};
    CLEANUP(buffer_free) buffer_t sealed = {0};
    CLEANUP(buffer_free) buffer_t again = {0};
    CLEANUP(buffer_free) buffer_t value = {0};
    secret_seal(&key, place, BYTES("hunter22"), &sealed);
    secret_seal(&key, place, BYTES("hunter22"), &again);
    assert_false(bytes_equal(buffer_bytes(&sealed), buffer_bytes(&again)));
    assert_int_equal(secret_open(&key, place, buffer_bytes(&sealed), &value, &fault), 0);
    expect_bytes("opened", buffer_bytes(&value), BYTES("hunter22"));

    assert_true(secret_open(&other, place, buffer_bytes(&sealed), &value, &fault) < 0);
    expect_mention("another key", fault.message, "another key");
    const secret_place_t elsewhere[] = {
        {8, BYTES("KEY")}, {7, BYTES("KEY2")}, {0, BYTES("KEY"), 7}};
    for (EACH_ROW(moved, elsewhere))
        assert_true(secret_open(&key, *moved, buffer_bytes(&sealed), &value, &fault) < 0);
    for (size_t at = 0; at < sealed.size; at++) {
        assert_true(secret_open(&key, place, (bytes_t){sealed.data, at}, &value, &fault) < 0);
        sealed.data[at] ^= 1;
        assert_true(secret_open(&key, place, buffer_bytes(&sealed), &value, &fault) < 0);
        sealed.data[at] ^= 1;
    }
}

TEST(test_where_a_url_leads)
{
    static const struct {
        const char *url;
        transport_t transport;
        bool is_loopback;
    } rows[] = {
        {"/srv/shop.git", TRANSPORT_PATH},
        {"file:///srv/shop.git", TRANSPORT_PATH},
        {"git@example.org:shop", TRANSPORT_SSH},
        {"ssh://git@localhost/shop", TRANSPORT_SSH},
        {"git://example.org/shop", TRANSPORT_GIT},
        {"https://example.org/shop", TRANSPORT_HTTPS},
        {"https://localhost/shop", TRANSPORT_HTTPS, true},
        {"http://127.3.2.1:8080/shop", TRANSPORT_HTTP, true},
        {"http://[::1]:8080/shop", TRANSPORT_HTTP, true},
        {"http://127.0.0.1.example.org/shop", TRANSPORT_HTTP},
        {"http://localhost.example.org/shop", TRANSPORT_HTTP},
        {"http://example.org/127.0.0.1", TRANSPORT_HTTP},
        {"http://192.0.2.127/shop", TRANSPORT_HTTP},
        {"http://[::1", TRANSPORT_HTTP},
    };
    for (EACH_ROW(row, rows)) {
        expect_int(row->url, project_url_transport(row->url), row->transport);
        expect_int(row->url, project_url_is_loopback(row->url), row->is_loopback);
    }
}

int main(void)
{
    if (sodium_init() < 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_is_accepted),
        cmocka_unit_test(test_where_a_url_leads),
        cmocka_unit_test(test_keys),
        cmocka_unit_test(test_a_value_opens_only_whole_and_in_its_place_and_with_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
