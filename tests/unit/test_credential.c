#include "proto/credential.h"

#include "unit.h"

#define BROKERS BYTES("0123456789abcdef0123456789abcdef")

TEST(test_the_text_gives_back_the_keys)
{
    credential_t made = credential_make(CREDENTIAL_WORKER), read;
    CLEANUP(memory_free) char *text = credential_format(&made, BROKERS);
    assert_int_equal(credential_parse(CREDENTIAL_WORKER, text, &read, &(fault_t){0}), 0);
    expect_bytes("brokers", curve_key_bytes(read.brokers), BROKERS);
    expect_bytes("public", curve_key_bytes(read.public_key), curve_key_bytes(made.public_key));

    curve_key_t derived;
    crypto_scalarmult_base(derived.bytes, read.secret_key.bytes);
    expect_bytes("a pair", curve_key_bytes(derived), curve_key_bytes(read.public_key));
    assert_string_not_equal(credential_make(CREDENTIAL_WORKER).secret, made.secret);
}

TEST(test_the_hash_is_of_the_secret_alone)
{
    credential_t made = credential_make(CREDENTIAL_TOKEN);
    CLEANUP(memory_free) char *text = credential_format(&made, BROKERS);
    token_hash_t bare = credential_hash(bytes_of(made.secret));
    token_hash_t whole = credential_hash(bytes_of(text));
    assert_memory_equal(&bare, &whole, sizeof(bare));
    text[10] ^= 1;
    whole = credential_hash(bytes_of(text));
    assert_memory_not_equal(&bare, &whole, sizeof(bare));
}

TEST(test_a_refusal_never_quotes_it)
{
    credential_t made = credential_make(CREDENTIAL_TOKEN);
    CLEANUP(memory_free) char *whole = credential_format(&made, BROKERS);
    CLEANUP(memory_free) char *longer = string_format("%s\r", whole);
    const struct {
        credential_kind_t kind;
        const char *text, *complaint;
    } rows[] = {
        {CREDENTIAL_TOKEN, NULL, "needs REFLEX_TOKEN"},
        {CREDENTIAL_TOKEN, "r", "must begin with rfx_"},
        {CREDENTIAL_TOKEN, made.secret, "68 characters"},
        {CREDENTIAL_TOKEN, longer, "133 characters"},
        {CREDENTIAL_WORKER, whole, "must begin with rfw_"},
    };
    for (EACH_ROW(row, rows)) {
        fault_t fault;
        expect_int(row->complaint,
                   credential_parse(row->kind, row->text, &(credential_t){0}, &fault), -EINVAL);
        expect_mention(row->complaint, fault.message, row->complaint);
        expect(row->complaint, !strstr(fault.message, made.secret + 4));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_text_gives_back_the_keys),
        cmocka_unit_test(test_the_hash_is_of_the_secret_alone),
        cmocka_unit_test(test_a_refusal_never_quotes_it),
    };
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
