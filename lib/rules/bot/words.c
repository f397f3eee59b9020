#include "rules/bot/words.h"

#include "base/text.h"

#define BLANKS " \t\r\n"
#define NO_BREAK_SPACE "\u00a0"

/* Takes one word off the front of `*at`. */
static int take_word(const char **at_p, buffer_t *word, fault_t *fault)
{
    const char *at = *at_p;
    char quote = '\0';
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        bool escapes =
            *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("$`\"\\\n", at[1])));
        if (escapes)
            at++;
        if (escapes && *at == '\n')
            continue;
        if (!escapes && !quote && strchr("|&;<>()`", *at))
            return fault_set(fault, -EINVAL,
                             "only a shell understands '%c'; put that word in quotes, or "
                             "write the command as sh -c '...'",
                             *at);
        if (!quote && strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
            return fault_set(
                fault, -EINVAL,
                "it has a no-break space; type a plain one, or put that word in quotes");
        if (!escapes && (quote ? *at == quote : *at == '"' || *at == '\''))
            quote = (char)(quote ? '\0' : *at);
        else
            buffer_append(word, at, 1);
    }
    *at_p = at;
    return quote ? fault_set(fault, -EINVAL, "a %c is never closed", quote) : 0;
}

json_t *words_split(const char *text, fault_t *fault)
{
    if (!text_is_clean(bytes_of(text))) {
        fault_write(fault, -EINVAL, "it is not UTF-8");
        return NULL;
    }
    json_auto_t *words = json_array();
    for (const char *at = text; *(at += strspn(at, BLANKS));) {
        CLEANUP(buffer_free) buffer_t word = {0};
        if (strncmp(at, "\\\n", 2) == 0)
            at += 2;
        else if (*at == '#')
            at += strcspn(at, "\n");
        else if (take_word(&at, &word, fault) < 0)
            return NULL;
        else
            json_array_append_new(words, json_string(word.data ? word.data : ""));
    }
    return json_incref(words);
}
