#include "base/labels.h"

#include <ctype.h>

#include "base/vocabulary.h"

#define LABEL_BYTES_MAX 64

bool need_is_label(bytes_t need)
{
    return bytes_is(bytes_slice(need, 0, strlen(NEED_LABEL)), NEED_LABEL);
}

static int add(buffer_t *needs, char *label, fault_t *fault)
{
    size_t size = 0;
    for (; isalnum((unsigned char)label[size]) || (label[size] && strchr("-_.=", label[size]));
         size++)
        label[size] = (char)tolower(label[size]);
    if (label[size] || size > LABEL_BYTES_MAX)
        return fault_set(fault, -EINVAL,
                         "'%.200s' cannot be a label: use up to %d letters, digits and - _ . =",
                         label, LABEL_BYTES_MAX);
    CLEANUP(memory_free) char *need = string_format(NEED_LABEL "%s", label);
    if (bytes_has_word(buffer_bytes(needs), bytes_of(need)))
        return 0;
    size_t count = 0;
    for (bytes_t rest = buffer_bytes(needs), each; bytes_split(&rest, ' ', &each);)
        count += need_is_label(each);
    if (count == LABELS_MAX)
        return fault_set(fault, -E2BIG, "give at most %d labels", LABELS_MAX);
    buffer_join(needs, " ", bytes_of(need));
    return 0;
}

int labels_add(buffer_t *needs, bytes_t given, fault_t *fault)
{
    CLEANUP(memory_free) char *words = bytes_string(given);
    bool is_empty = true;
    for (char *rest = words, *word; (word = strtok_r(rest, ", ", &rest)); is_empty = false)
        if (add(needs, word, fault) < 0)
            return fault_code(fault);
    return is_empty ? fault_set(fault, -EINVAL, "a label is empty; name one, or leave it out") : 0;
}

int labels_add_list(buffer_t *needs, const json_t *given, fault_t *fault)
{
    for (size_t i = 0; i < json_array_size(given); i++)
        if (labels_add(needs, bytes_of(json_string_value(json_array_get(given, i))), fault) < 0)
            return fault_code(fault);
    return 0;
}
