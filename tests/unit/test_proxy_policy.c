#include "worker/grants/proxy/policy.h"

#include <curl/curl.h>

#include "unit.h"

#define HOSTS "Index.test:443, any.test *.cdn.test 127.0.0.1:81 [::1]:82"
#define SECRET "a-long-secret"

static policy_t policy_of(bool is_setup)
{
    static const char indexes[] =
        "{\"credentials\":["
        "{\"url\":\"https://index.test:443/npm/ours/"
        "\",\"authorization\":\"A\",\"endings\":\".tgz\"},"
        "{\"url\":\"https://index.test:443/py/one/\",\"authorization\":\"C\",\"endings\":\".whl\"},"
        "{\"url\":\"https://index.test:443/pz/two/\",\"authorization\":\"D\",\"endings\":\".whl\"},"
        "{\"url\":\"https://index.test:443/npm/\",\"authorization\":\"B\"}],"
        "\"aliases\":[{\"shown\":\"http://go0.reflex.internal:80/\","
        "\"real\":\"http://127.0.0.1:81/t/" SECRET "/\"}],"
        "\"secrets\":[\"" SECRET "\",\"ci:pw\"]}";
    policy_t policy = {.indexes = is_setup ? json_loads(indexes, 0, NULL) : NULL};
    assert_int_equal(host_list_add(&policy.hosts, bytes_of(HOSTS), &(fault_t){0}), 0);
    return policy;
}

static void policy_free(policy_t *self)
{
    buffer_free(&self->hosts);
    json_decref(self->indexes);
}

TEST(test_entries_that_are_refused)
{
    static const char *const rows[] = {
        "https://u:hunter2@a.test/",
        "a.test/simple",
        "a.test:0",
        "a.test:65536",
        "a.test:",
        "*",
        "*.",
        "a.*.test",
        "*.0.0.1",
        ".test",
        "a..test",
        "é.test",
        "[::1",
        "::1",
        "a.test;b",
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t list = {0};
        fault_t fault = {0};
        expect_int(*row, host_list_add(&list, bytes_of(*row), &fault), -EINVAL);
        expect(*row, !strstr(fault.message, "hunter2"));
    }
}

TEST(test_decisions)
{
    static const struct {
        const char *url;
        decision_t decision;
        const char *authorization, *method, *content_type;
    } rows[] = {
        {"https://INDEX.test/npm/a", DECISION_FORWARD, "B"},
        {"https://index.test/npm/@a%2fb", DECISION_FORWARD, "B", "HEAD"},
        {"https://index.test/npm/ours/a", DECISION_FORWARD, "A"},
        {"https://index.test/files/a.whl?b", DECISION_FORWARD, "C"},
        {"https://index.test/pz/files/a.whl", DECISION_FORWARD, "D"},
        {"https://index.test/files/a.tgz", DECISION_FORWARD, "A"},
        {"https://index.test/files/a.crate", DECISION_FORWARD},
        {"https://index.test/npm/a/-/a.tgz", DECISION_FORWARD, "B"},
        {"https://index.test/npm/-/npm/v1/tokens", DECISION_FORWARD},
        {"https://index.test/npm/%2D/whoami", DECISION_FORWARD},
        {"https://index.test/npmx", DECISION_FORWARD},
        {"https://index.test/key?a.whl", DECISION_FORWARD},
        {"https://index.test/key;a.whl", DECISION_FORWARD},
        {"https://index.test/npm/../key", DECISION_FORWARD},
        {"https://index.test/npm/a/%2e%2e/%2e%2e/key", DECISION_FORWARD},
        {"https://index.test/npm/a/%252e%252e/key", DECISION_FORWARD},
        {"http://index.test:443/npm/a.tgz", DECISION_FORWARD},
        {"https://any.test:9/npm/a.tgz", DECISION_FORWARD},
        {"https://a.b.cdn.test/", DECISION_FORWARD},
        {"http://[::1]:82/", DECISION_FORWARD},
        {"http://go0.reflex.internal/a", DECISION_FORWARD},
        {"http://go1.reflex.internal/a", DECISION_UNLISTED},
        {"http://go0.reflex.internal/a%2f..%2fb", DECISION_UNLISTED},
        {"http://wheels.reflex.internal/0/", DECISION_WHEELS},
        {"http://index.test/npm/a", DECISION_UNLISTED},
        {"https://cdn.test/", DECISION_UNLISTED},
        {"https://acdn.test/", DECISION_UNLISTED},
        {"https://a.any.test/", DECISION_UNLISTED},
        {"https://any.test.other.test/", DECISION_UNLISTED},
        {"https://any.test@other.test/", DECISION_UNLISTED},
        {"https://other.test#@any.test/", DECISION_UNLISTED},
        {"http://127.0.0.1:82/", DECISION_UNLISTED},
        {"https://index.test/npm/a", DECISION_NOT_A_DOWNLOAD, .method = "PUT"},
        {"https://index.test/npm/a", DECISION_NOT_A_DOWNLOAD, .method = "DELETE"},
        {"https://index.test/npm/git-upload-pack", DECISION_NOT_A_DOWNLOAD, .method = "POST"},
        {"https://index.test/npm/git-upload-pack", DECISION_FORWARD, NULL, "POST",
         "application/x-git-upload-pack-request"},
        {"https://index.test/npm/?/git-upload-pack", DECISION_NOT_A_DOWNLOAD, NULL, "POST",
         "application/x-git-upload-pack-request"},
        {"https://any.test/", DECISION_MALFORMED, .method = "get"},
        {"https://any.test/", DECISION_MALFORMED, .method = "CONNECT"},
        {"file:///a", DECISION_MALFORMED},
        {"ftp://any.test/", DECISION_MALFORMED},
        {"/a", DECISION_MALFORMED},
        {"https://any.test/a\r\nb", DECISION_MALFORMED},
        {"https://any.test:0/", DECISION_MALFORMED},
    };
    CLEANUP(policy_free) policy_t policy = policy_of(true);
    for (EACH_ROW(row, rows)) {
        forwarding_t got;
        policy_decide(&policy, row->method ? row->method : "GET", row->url, row->content_type,
                      &got);
        expect_int(row->url, got.decision, row->decision);
        expect_bytes(row->url, bytes_of(got.authorization), bytes_of(row->authorization));
        target_free(&got.target);
    }
}

/* Whatever the cell writes, libcurl finds a listed host in the URL that is sent. */
static void check_forwarding(const char *name, const policy_t *policy, const forwarding_t *got)
{
    char *host = NULL, *port = NULL;
    CURLU *url = curl_url();
    expect_int(name, curl_url_set(url, CURLUPART_URL, got->target.url, 0), CURLUE_OK);
    curl_url_get(url, CURLUPART_HOST, &host, 0);
    curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
    expect(name, host_list_admits(buffer_bytes(&policy->hosts), host, (int)strtol(port, NULL, 10)));
    expect(name, !strpbrk(got->target.url, "\r\n "));
    if (got->authorization)
        expect(name, got->target.is_tls && string_is(host, "index.test") && got->has_secrets &&
                         !strstr(got->target.path, "/../"));
    if (strstr(got->target.url, SECRET))
        expect(name, got->has_secrets);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
}

TEST(test_any_request)
{
    static const char *const starts[] = {"https://", "https://index.test", "http://127.0.0.1:81",
                                         "http://go0.reflex.internal/", "https://index.test/npm/"};
    static const char *const pieces[] = {
        "index.test", "other.test", ".cdn.test", ":443", ":81", "@", "/",  "//",
        "..",         "%2e",        "%2f",       "%00",  "\\",  "?", "#",  ";",
        ".",          "a.whl",      "[",         "]",    "::1", " ", "\t", "é"};
    CLEANUP(policy_free) policy_t policy = policy_of(true);
    uint64_t seed = 1;
    int forwarded = 0, connected = 0;
    for (int round = 0; round < 30000; round++) {
        CLEANUP(buffer_free) buffer_t text = {0};
        buffer_add(&text, bytes_of(random_pick(&seed, starts)));
        for (size_t count = random_below(&seed, 6); count > 0; count--)
            buffer_add(&text, bytes_of(random_pick(&seed, pieces)));
        if (random_below(&seed, 3) == 0)
            mutate(&text, &seed);
        forwarding_t got;
        policy_decide(&policy, "GET", text.data, NULL, &got);
        if (got.decision == DECISION_FORWARD && ++forwarded)
            check_forwarding(round_name(round), &policy, &got);
        target_free(&got.target);

        CLEANUP(buffer_free) buffer_t head = {0};
        buffer_format(&head, "CONNECT %.*s HTTP/1.1\r\n",
                      BYTES_FORMAT(bytes_slice(buffer_bytes(&text), strlen("https://"), SIZE_MAX)));
        if (random_below(&seed, 2) == 0)
            mutate(&head, &seed);
        CLEANUP(memory_free) char *exact = exact_copy(buffer_bytes(&head));
        got = (forwarding_t){0};
        if (target_parse_connect(&got.target, (bytes_t){exact, head.size}) &&
            policy_admits_connect(&(policy_t){policy.hosts}, &got.target) && ++connected)
            check_forwarding(round_name(round), &policy, &got);
        target_free(&got.target);
    }
    assert_true(forwarded > 1000 && connected > 100);
}

TEST(test_headers)
{
    static const struct {
        const char *name, *value;
        bool for_tests, for_setup, with_secrets;
    } rows[] = {
        {"ACCEPT", "a", true, true, true},
        {"Range", "bytes=0-1", true, true},
        {"Accept-Encoding", "gzip", true, true},
        {"Authorization", "a", true, true},
        {"X-HTTP-Method-Override", "PUT", true},
        {"Host", "other.test"},
        {"Proxy-Authorization", "a"},
        {"Transfer-Encoding", "chunked"},
        {"Host ", "other.test"},
        {"Accept", "a\rHost: other.test"},
    };
    CLEANUP(policy_free) policy_t setup = policy_of(true);
    CLEANUP(policy_free) policy_t tests = policy_of(false);
    const forwarding_t plain = {0}, secret = {.has_secrets = true};
    for (EACH_ROW(row, rows)) {
        const char *name = row->name;
        expect_int(name, policy_sends_header(&tests, &plain, name, row->value), row->for_tests);
        expect_int(name, policy_sends_header(&setup, &plain, name, row->value), row->for_setup);
        expect_int(name, policy_sends_header(&setup, &secret, name, row->value), row->with_secrets);
    }
}

TEST(test_packages_are_not_masked)
{
    static const struct {
        const char *url, *content_type;
        bool is_masked;
    } rows[] = {
        {"https://index.test/npm/a", "application/vnd.npm.install-v1+JSON", true},
        {"https://index.test/npm/b?c.whl", NULL, true},
        {"https://index.test/npm/c", "application/octet-stream"},
        {"https://index.test/npm/d.tgz", "text/plain"},
        {"https://any.test/", "text/html"},
    };
    CLEANUP(policy_free) policy_t policy = policy_of(true);
    for (EACH_ROW(row, rows)) {
        forwarding_t got;
        policy_decide(&policy, "GET", row->url, NULL, &got);
        expect_int(row->url, policy_masks_body(&got, row->content_type), row->is_masked);
        target_free(&got.target);
    }
}

TEST(test_secrets_are_masked_however_a_body_is_cut)
{
    static const char body[] = "a " SECRET SECRET " http://ci:pw@b a-long-secre";
    static const char masked[] = "a xxxxxxxxxxxxxxxxxxxxxxxxxx http://xxxxx@b a-long-secre";
    CLEANUP(policy_free) policy_t policy = policy_of(true);
    uint64_t seed = 2;
    for (int round = 0; round < 200; round++) {
        CLEANUP(buffer_free) buffer_t held = {0};
        CLEANUP(buffer_free) buffer_t sent = {0};
        for (bytes_t rest = BYTES(body); rest.size > 0;) {
            buffer_add(&held, random_piece(&rest, &seed, 20));
            size_t size = held.size - policy_mask(&policy, &held, 0);
            buffer_append(&sent, held.data, size);
            buffer_drop_front(&held, size);
        }
        buffer_add(&sent, buffer_bytes(&held));
        expect_bytes(round_name(round), buffer_bytes(&sent), BYTES(masked));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_entries_that_are_refused),
        cmocka_unit_test(test_decisions),
        cmocka_unit_test(test_any_request),
        cmocka_unit_test(test_headers),
        cmocka_unit_test(test_packages_are_not_masked),
        cmocka_unit_test(test_secrets_are_masked_however_a_body_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
