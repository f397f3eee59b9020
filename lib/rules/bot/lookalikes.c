#include "rules/bot/lookalikes.h"

#include <ctype.h>

#include "base/text.h"

#define WORD_SHOWN_BYTES 80

/* Where in a word a character must stand to count as a mistake. */
typedef enum {
    ANYWHERE,
    OUTSIDE_A_WORD, /* not between two letters, where it is an apostrophe, as in Bob's */
    AT_AN_END,
    AT_A_START, /* at the start of the text or of a word in it, like an option's dash */
} word_position_t;

static const struct {
    const char *characters, *name, *fix;
    word_position_t position;
} lookalikes[] = {
    {"\u201c\u201d\u201e\u201f\u00ab\u00bb\uff02", "a curly quote", "type \" in its place",
     ANYWHERE},
    {"\u2018\u2019\u201a\u201b\u2039\u203a\u00b4\uff07", "a curly quote", "type ' in its place",
     OUTSIDE_A_WORD},
    {"\u2010\u2011\u2012\u2013\u2014\u2212", "a typographic dash", "type - or -- in its place",
     AT_A_START},
    {"\u00a0\u2002\u2003\u2007\u2009\u202f\u3000", "a no-break or wide space",
     "type a plain space in its place", AT_AN_END},
    {"\u00ad\u200b\u200e\u200f\u2060\ufeff", "an invisible character", "type the word again",
     ANYWHERE},
    {"\uff0c\uff1a\uff0a\uff0f", "full-width punctuation", "type the ASCII character in its place",
     ANYWHERE},
};

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80;
}

static bool is_at(word_position_t position, char before, char after)
{
    switch (position) {
    case OUTSIDE_A_WORD:
        return !is_letter(before) || !is_letter(after);
    case AT_AN_END:
        return !before || !after;
    case AT_A_START:
        return !before || before == '-' || (before == ' ' && after != ' ');
    default:
        return true;
    }
}

int lookalikes_check(const char *word, fault_t *fault)
{
    bytes_t text = bytes_of(word);
    for (size_t at = 0, size; at < text.size; at += size) {
        size = MAX(text_character_size((bytes_t){word + at, text.size - at}), (size_t)1);
        char before = (char)(at > 0 ? word[at - 1] : '\0');
        for (size_t i = 0; size > 1 && i < ARRAY_LEN(lookalikes); i++)
            if (memmem(lookalikes[i].characters, strlen(lookalikes[i].characters), word + at,
                       size) &&
                is_at(lookalikes[i].position, before, word[at + size]))
                return fault_set(fault, -EINVAL, "there is %s in %.*s; %s", lookalikes[i].name,
                                 BYTES_FORMAT(text_head(text, WORD_SHOWN_BYTES)),
                                 lookalikes[i].fix);
    }
    return 0;
}
