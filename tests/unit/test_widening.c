#include "rules/promotion/widening.h"
#include "unit.h"

TEST(test_what_needs_a_person)
{
    static const struct {
        const char *name, *asked, *served, *why;
        class_t asked_class, served_class;
    } rows[] = {
        {"nothing", "", NULL},
        {"a first version", "secret:A host:a.test", NULL,
         "it asks for the secret A, the host a.test"},
        {"the same", "secret:A host:a.test memory", "memory secret:A host:a.test"},
        {"less", "secret:A", "secret:A secret:B host:a.test"},
        {"another secret", "secret:AB", "secret:A", "it newly asks for the secret AB"},
        {"a shorter name", "secret:A", "secret:AB", "it newly asks for the secret A"},
        {"another host", "host:a.test host:b.test", "host:a.test",
         "it newly asks for the host b.test"},
        {"every port", "host:a.test", "host:a.test:443", "it newly asks for the host a.test"},
        {"other grants, with no secret", "host:a.test memory model binary:sh", "host:a.test"},
        {"other grants, beside a secret", "secret:A network memory model binary:sh package:x>=2",
         "secret:A package:x>=1",
         "it newly asks for the whole network, the main memory, the model, the program sh, the "
         "package x>=2"},
        {"more callers", "secret:A", "secret:A", "it has secrets, and any token could now run it",
         CLASS_TRUSTED, CLASS_RESTRICTED},
        {"more callers, with no secret", "host:a.test", "host:a.test", NULL, CLASS_TRUSTED,
         CLASS_RESTRICTED},
        {"fewer callers", "secret:A", "secret:A", NULL, CLASS_RESTRICTED, CLASS_TRUSTED},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t why = {0};
        widening_explain((granted_t){bytes_of(row->asked), row->asked_class},
                         (granted_t){bytes_of(row->served), row->served_class}, &why);
        expect_bytes(row->name, buffer_bytes(&why), bytes_of(row->why));
    }
}

TEST(test_what_an_approver_is_told)
{
    static const struct {
        const char *grants, *told;
    } rows[] = {
        {"host:a.test memory"},
        {"secret:A model", "its code will read A, which it could pass to its callers"},
        {"secret:A secret:B host:a.test memory binary:sh",
         "its code will read A, B, which it could pass to its callers, the host a.test, the main "
         "memory"},
    };
    for (EACH_ROW(row, rows)) {
        CLEANUP(buffer_free) buffer_t told = {0};
        widening_describe_exposure(bytes_of(row->grants), &told);
        expect_bytes(row->grants, buffer_bytes(&told), bytes_of(row->told));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_needs_a_person),
        cmocka_unit_test(test_what_an_approver_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
