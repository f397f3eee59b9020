#include "model/reply.h"

#include <jansson.h>

#include "base/json_bytes.h"
#include "base/text.h"

#define REASONING_OPENS "<think>"
#define REASONING_CLOSES "</think>"
#define KEY_MASK "[the key]"
#define QUOTED_BYTES_MAX 300
/* A key shorter than this is only a placeholder, and may well be a word of an answer, so it is not
 * masked. */
#define KEY_BYTES_MIN 8
/* A server that rejects a key often quotes this many bytes from either end of the key. */
#define KEY_END_BYTES 4

static bytes_t member(const json_t *object, const char *name)
{
    return bytes_of_json(json_object_get(object, name));
}

static const char *find(bytes_t text, bytes_t part)
{
    return text.size > 0 && part.size > 0 ? memmem(text.data, text.size, part.data, part.size)
                                          : NULL;
}

static json_t *parse(const model_reply_t *self)
{
    return json_loadb(self->body.data, self->body.size, JSON_ALLOW_NUL, NULL);
}

static void add_masked(buffer_t *out, bytes_t text, bytes_t secret)
{
    for (const char *found; secret.size >= KEY_BYTES_MIN && (found = find(text, secret));) {
        text_add_clean(out, bytes_slice(text, 0, found - text.data));
        buffer_add(out, bytes_of(KEY_MASK));
        text = bytes_slice(text, found - text.data + secret.size, SIZE_MAX);
    }
    text_add_clean(out, text);
}

static bool rejects_key(const model_reply_t *self)
{
    return self->status == 401 || self->status == 403;
}

static bool has_an_end_of(bytes_t word, bytes_t key)
{
    size_t size = MIN(key.size, KEY_END_BYTES);
    return find(word, bytes_slice(key, 0, size)) ||
           find(word, bytes_slice(key, key.size - size, size));
}

/* Appends ": " and the server's words, if there are any, as one short line. */
static void add_quotation(const model_reply_t *self, bytes_t words, buffer_t *out)
{
    CLEANUP(buffer_free) buffer_t without_key = {0};
    CLEANUP(buffer_free) buffer_t masked = {0};
    CLEANUP(buffer_free) buffer_t line = {0};
    add_masked(&without_key, words, self->key);
    add_masked(&masked, buffer_bytes(&without_key), self->url_query);
    for (char *rest = masked.data, *word; (word = strtok_r(rest, " \t\r\n", &rest));) {
        bool is_secret = rejects_key(self) && has_an_end_of(bytes_of(word), self->key);
        buffer_join(&line, " ", bytes_of(is_secret ? KEY_MASK : word));
    }
    if (line.size > 0)
        buffer_format(out, ": %.*s",
                      BYTES_FORMAT(text_head(buffer_bytes(&line), QUOTED_BYTES_MAX)));
}

/* OpenAI and llama.cpp write `error.message`, Ollama also a bare `error`, vLLM also `message`, and
 * FastAPI `detail`. Any other body, such as a proxy's page, is quoted as it is. */
static void add_error_text(const model_reply_t *self, const json_t *reply, buffer_t *out)
{
    CLEANUP(memory_free) char *whole = json_dumps(reply, JSON_COMPACT);
    const bytes_t places[] = {member(json_object_get(reply, "error"), "message"),
                              member(reply, "error"), member(reply, "message"),
                              member(reply, "detail"), whole ? bytes_of(whole) : self->body};
    size_t first = 0;
    while (first + 1 < ARRAY_LEN(places) && places[first].size == 0)
        first++;
    if (!bytes_is(places[first], "{}"))
        add_quotation(self, places[first], out);
}

static int read_error(const model_reply_t *self, const json_t *reply, fault_t *fault)
{
    long status = self->status;
    /* OpenAI's 429 may also mean that the account is out of credit, which no pause mends. */
    bool is_unpaid =
        bytes_is(member(json_object_get(reply, "error"), "code"), "insufficient_quota");
    int code = (status == 429 && !is_unpaid) || status == 503 ? -EBUSY
               : status == 408 || status >= 500               ? -EAGAIN
                                                              : -EIO;
    const char *fix =
        status == 401   ? "; correct REFLEX_LLM_KEY"
        : status == 404 ? "; check REFLEX_LLM_URL, which usually ends in /v1, and the model's name"
                        : "";
    CLEANUP(buffer_free) buffer_t words = {0};
    add_error_text(self, reply, &words);
    return fault_set(fault, code, "the model's server answered %ld%.*s%s", status,
                     BYTES_FORMAT(words), fix);
}

static const json_t *choice_of(const json_t *reply)
{
    return json_array_get(json_object_get(reply, "choices"), 0);
}

/* A message's content is a string, or a list of typed parts. This joins the parts of one type. */
static void add_parts(const json_t *message, const char *type, buffer_t *out)
{
    size_t i;
    const json_t *part;
    json_array_foreach (json_object_get(message, "content"), i, part)
        if (!member(part, "type").data || bytes_is(member(part, "type"), type))
            buffer_add(out, member(part, type));
}

static void add_content(const json_t *message, buffer_t *out)
{
    buffer_add(out, member(message, "content"));
    add_parts(message, "text", out);
}

/* Some servers leave the reasoning in front of the answer, and some of their templates have
 * already written its opening tag. Tags that come in pairs later on are part of the answer. */
static bytes_t after_reasoning(bytes_t text)
{
    for (bool is_first = true;; is_first = false) {
        text = text_trim(text);
        const char *opens = find(text, bytes_of(REASONING_OPENS));
        const char *closes = find(text, bytes_of(REASONING_CLOSES));
        bool begins = opens && opens == text.data;
        bool began_before = is_first && closes && (!opens || closes < opens);
        if (!begins && !began_before)
            return text;
        if (!closes)
            return bytes_of("");
        text = bytes_slice(text, closes - text.data + strlen(REASONING_CLOSES), SIZE_MAX);
    }
}

static int check_not_refused(const model_reply_t *self, const json_t *choice, fault_t *fault)
{
    const json_t *message = json_object_get(choice, "message");
    CLEANUP(buffer_free) buffer_t refusal = {0};
    CLEANUP(buffer_free) buffer_t words = {0};
    buffer_add(&refusal, member(message, "refusal"));
    add_parts(message, "refusal", &refusal);
    add_quotation(self, buffer_bytes(&refusal), &words);
    if (words.size > 0)
        return fault_set(fault, -EIO, "the model refused%s", words.data);
    if (bytes_is(member(choice, "finish_reason"), "content_filter"))
        return fault_set(fault, -EIO, "the model refused: its server's content filter stopped it");
    return 0;
}

/* Servers have many values of `finish_reason` for a normal end, so this lists the abnormal ones
 * instead. */
static int check_finished(bytes_t reason, fault_t *fault)
{
    if (bytes_is(reason, "length") || bytes_is(reason, "model_length"))
        return fault_set(fault, -EMSGSIZE, "the model's answer was cut off");
    if (bytes_is(reason, "abort") || bytes_is(reason, "error") || bytes_is(reason, "repetition"))
        return fault_set(fault, -EIO, "the model's answer was cut off (finish_reason %.*s)",
                         BYTES_FORMAT(reason));
    return 0;
}

static int read_choice(const model_reply_t *self, const json_t *choice, buffer_t *answer,
                       fault_t *fault)
{
    if (check_not_refused(self, choice, fault) < 0 ||
        check_finished(member(choice, "finish_reason"), fault) < 0)
        return fault_code(fault);
    CLEANUP(buffer_free) buffer_t content = {0};
    add_content(json_object_get(choice, "message"), &content);
    bytes_t text = after_reasoning(buffer_bytes(&content));
    if (text.size == 0)
        return fault_set(fault, -EIO, "the model's answer is empty%s",
                         text_trim(buffer_bytes(&content)).size ? ", apart from its reasoning"
                                                                : "");
    if (text.size > MODEL_ANSWER_BYTES_MAX)
        return fault_set(fault, -EIO, "the model's answer is longer than %" PRId64 " KiB",
                         MODEL_ANSWER_BYTES_MAX / KIB);
    buffer_set(answer, bytes_of(""));
    add_masked(answer, text, self->key);
    return 0;
}

int model_reply_read(const model_reply_t *self, buffer_t *answer, fault_t *fault)
{
    json_auto_t *reply = parse(self);
    if (self->status >= 300)
        return read_error(self, reply, fault);
    const json_t *choice = choice_of(reply);
    if (json_is_object(json_object_get(choice, "message")) || member(choice, "finish_reason").data)
        return read_choice(self, choice, answer, fault);
    /* Some gateways send their errors with status 200. */
    CLEANUP(buffer_free) buffer_t words = {0};
    add_error_text(self, reply, &words);
    return fault_set(fault, -EAGAIN, "the model's reply is malformed, since it %s%.*s",
                     reply ? "has no choices[0].message" : "is not JSON", BYTES_FORMAT(words));
}

int64_t model_estimate_tokens(bytes_t text)
{
    return (int64_t)(text.size + 3) / 4;
}

int64_t model_reply_tokens(const model_reply_t *self, bytes_t prompt)
{
    if (self->status >= 300)
        return 0;
    json_auto_t *reply = parse(self);
    int64_t counted =
        json_integer_value(json_object_get(json_object_get(reply, "usage"), "total_tokens"));
    if (counted > 0)
        return MIN(counted, INT32_MAX);
    const json_t *message = json_object_get(choice_of(reply), "message");
    CLEANUP(buffer_free) buffer_t written = {0};
    add_content(message, &written);
    buffer_add(&written, member(message, "reasoning_content").data
                             ? member(message, "reasoning_content")
                             : member(message, "reasoning"));
    return model_estimate_tokens(prompt) + model_estimate_tokens(buffer_bytes(&written));
}
