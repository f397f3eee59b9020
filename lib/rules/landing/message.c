#include "rules/landing/message.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

#define TRAILER_PREFIX "Reflex-"

static bool starts_with(bytes_t text, const char *start)
{
    return text.size >= strlen(start) && strncasecmp(text.data, start, strlen(start)) == 0;
}

/* Whether the line could pass for one of our trailers, or for one that names a person, such as
 * Signed-off-by. git reads trailers only in the last paragraph, but people also use grep. */
static bool looks_like_a_trailer(bytes_t line)
{
    size_t size = 0;
    while (size < line.size && (isalnum((unsigned char)line.data[size]) || line.data[size] == '-'))
        size++;
    return starts_with(text_trim(bytes_slice(line, size, SIZE_MAX)), ":") &&
           (starts_with(line, TRAILER_PREFIX) ||
            (size >= 3 && starts_with(bytes_slice(line, size - 3, 3), "-by")));
}

/* git takes a message to end at a line of dashes or at its scissors line, and would then read the
 * paragraph above that line as the trailers. */
static bool ends_a_message(bytes_t line)
{
    return starts_with(line, "---") || starts_with(bytes_slice(line, 1, SIZE_MAX), " ---");
}

/* Appends text as a part of one line, with no control characters. */
static void add_words(buffer_t *out, bytes_t text)
{
    size_t start = out->size;
    text_add_printable(out, text);
    for (size_t i = start; i < out->size; i++)
        if (iscntrl((unsigned char)out->data[i]))
            out->data[i] = ' ';
}

/* Appends a user's lines, and quotes those that git or a reader could take for more than text. */
static void add_lines(buffer_t *out, bytes_t text)
{
    for (bytes_t line; bytes_split(&text, '\n', &line);) {
        bytes_t words = text_trim(line);
        if (looks_like_a_trailer(words) || ends_a_message(words))
            buffer_format(out, "> ");
        if (words.size > 0)
            add_words(out, bytes_slice(line, 0, words.data + words.size - line.data));
        buffer_format(out, "\n");
    }
}

/* Appends the subject without a newline, and returns the rest of the sender's message. */
static bytes_t add_subject(buffer_t *out, const commit_facts_t *facts)
{
    bytes_t rest = text_trim(facts->text), first;
    if (bytes_split(&rest, '\n', &first)) {
        add_lines(out, first);
        buffer_trim_newlines(out);
    } else {
        buffer_format(out, "Apply patch %" PRId64 " from ", facts->patch_id);
        add_words(out, facts->bot);
    }
    return text_trim(rest);
}

static void add_paragraphs(buffer_t *out, bytes_t text)
{
    if (text.size > 0)
        buffer_format(out, "\n");
    add_lines(out, text);
}

static void add_trailer(buffer_t *out, const char *key, bytes_t value)
{
    if (value.size == 0)
        return;
    buffer_format(out, TRAILER_PREFIX "%s: ", key);
    add_words(out, value);
    buffer_format(out, "\n");
}

static void add_patch_message(buffer_t *out, const commit_facts_t *facts)
{
    bytes_t body = add_subject(out, facts);
    buffer_format(out, "\n");
    add_paragraphs(out, body);
    buffer_format(out, "\n");
    add_trailer(out, "Patch", bytes_of(digits_of(facts->patch_id).text));
    if (facts->judged_id != facts->patch_id)
        add_trailer(out, "Retest", bytes_of(digits_of(facts->judged_id).text));
    add_trailer(out, "Verdict", bytes_of("accepted"));
    add_trailer(out, "Scrutiny", facts->scrutiny);
    add_trailer(out, "Judged-Tree", facts->judged_tree);
    add_trailer(out, "Approved-By", facts->approved_by);
    add_trailer(out, "Overruled-By", facts->overruled_by);
}

static void add_revert_message(buffer_t *out, const commit_facts_t *facts)
{
    buffer_format(out, "Revert \"");
    add_subject(out, facts);
    buffer_format(out, "\"\n\nThis reverts commit %.*s.\n", BYTES_FORMAT(facts->reverted_commit));
    add_paragraphs(out, text_trim(facts->revert_reason));
    buffer_format(out, "\n");
    add_trailer(out, "Reverts-Patch", bytes_of(digits_of(facts->patch_id).text));
}

/* Angle brackets would end the name or the address in the commit's header. */
static void set_author(commit_words_t *self, bytes_t name)
{
    add_words(&self->author, name);
    for (char *at = self->author.data; at < self->author.data + self->author.size; at++) {
        if (*at == '<' || *at == '>')
            *at = '_';
        bool is_plain = isalnum((unsigned char)*at) || strchr("._-", *at);
        buffer_append(&self->email, is_plain ? at : "_", 1);
    }
    buffer_format(&self->email, "@" COMMIT_EMAIL_DOMAIN);
}

commit_words_t commit_words_of(const commit_facts_t *facts)
{
    commit_words_t self = {0};
    if (facts->reverted_commit.data) {
        set_author(&self, facts->requested_by);
        add_revert_message(&self.message, facts);
    } else {
        set_author(&self, facts->bot);
        add_patch_message(&self.message, facts);
    }
    add_trailer(&self.message, "Requested-By", facts->requested_by);
    return self;
}

void commit_words_free(commit_words_t *self)
{
    buffer_free(&self->author);
    buffer_free(&self->email);
    buffer_free(&self->message);
}
