#include "model/model.h"

#include <jansson.h>
#include <poll.h>

#include "base/text.h"

#define PATH "/chat/completions"
#define END_OF_REASONING "</think>"
#define REPLY_BYTES_MAX (4 * MIB)
#define COMPLAINT_BYTES_MAX 300
#define PAUSE_MS_MIN 250
/* A server that asks for a longer pause is not tried again. */
#define PAUSE_MS_MAX 20000
#define LOOK_EVERY_MS 50
/* A shorter key is a placeholder, and may well be a word of an answer. */
#define KEY_BYTES_MIN 8

typedef struct {
    const settings_t *settings;
    const model_question_t *question;
    const stop_t *stop;
    model_answer_t *answer;
    const char *limit_name; /* by which this server knows `tokens_max` */
    int64_t pause_ms;       /* before another attempt; -1 if none can help */
} asking_t;

static bytes_t key_of(const settings_t *settings)
{
    return text_trim(bytes_of(settings->llm_key));
}

int model_check(const settings_t *settings, fault_t *fault)
{
    if (!settings->llm_url)
        return 0;
    if (!settings->llm_model)
        return fault_set(fault, -EINVAL, "REFLEX_LLM_URL needs a REFLEX_LLM_MODEL to ask for");
    bytes_t key = key_of(settings);
    if (key.size > 0 && strcspn(key.data, "\r\n") < key.size)
        return fault_set(fault, -EINVAL, "REFLEX_LLM_KEY has a line break in it");
    return transfer_check_url("REFLEX_LLM_URL", settings->llm_url, "http", &(bool){0}, fault);
}

void model_answer_free(model_answer_t *self)
{
    buffer_free(&self->text);
}

bytes_t model_conclusion(const model_answer_t *self)
{
    const char *end = self->text.data ? strstr(self->text.data, END_OF_REASONING) : NULL;
    return text_trim(bytes_of(end ? end + strlen(END_OF_REASONING) : self->text.data));
}

int64_t model_estimate_tokens(bytes_t text)
{
    return (int64_t)(text.size + 3) / 4;
}

/* Servers quote a key that they do not like. */
static void add_without_key(const settings_t *settings, const json_t *string, buffer_t *out)
{
    bytes_t key = key_of(settings), rest = {json_string_value(string), json_string_length(string)};
    for (const char *found; rest.data && key.size >= KEY_BYTES_MIN &&
                            (found = memmem(rest.data, rest.size, key.data, key.size));) {
        text_add_clean(out, bytes_slice(rest, 0, found - rest.data));
        buffer_format(out, "[the key]");
        rest = bytes_slice(rest, found - rest.data + key.size, SIZE_MAX);
    }
    text_add_clean(out, rest);
}

static char *address(const char *url)
{
    bytes_t base = {url, strcspn(url, "?")};
    const char *query = url + base.size;
    while (base.size > 0 && base.data[base.size - 1] == '/')
        base.size--;
    bool is_whole =
        bytes_is(bytes_slice(base, base.size - MIN(base.size, strlen(PATH)), SIZE_MAX), PATH);
    return string_format("%.*s%s%s", BYTES_FORMAT(base), is_whole ? "" : PATH, query);
}

static void add_request(const asking_t *self, buffer_t *out)
{
    const model_question_t *question = self->question;
    buffer_format(out, "{\"model\":");
    text_add_json(out, bytes_of(question->model ? question->model : self->settings->llm_model));
    if (question->tokens_max)
        buffer_format(out, ",\"%s\":%" PRId64, self->limit_name, question->tokens_max);
    buffer_format(out, ",\"messages\":[{\"role\":\"user\",\"content\":");
    text_add_json(out, question->prompt);
    buffer_format(out, "}]}");
}

static size_t keep(const char *data, size_t size, size_t count, void *reply)
{
    if (((buffer_t *)reply)->size + size * count > REPLY_BYTES_MAX)
        return 0;
    buffer_append(reply, data, size * count);
    return size * count;
}

static int read_answer(asking_t *self, const json_t *reply, fault_t *fault)
{
    model_answer_t *answer = self->answer;
    const json_t *choice = json_array_get(json_object_get(reply, "choices"), 0);
    const json_t *content = json_object_get(json_object_get(choice, "message"), "content");
    if (json_array_size(content) > 0) /* of parts, with any reasoning first */
        content = json_object_get(json_array_get(content, json_array_size(content) - 1), "text");
    answer->is_cut =
        string_is(json_string_value(json_object_get(choice, "finish_reason")), "length");
    int64_t counted =
        json_integer_value(json_object_get(json_object_get(reply, "usage"), "total_tokens"));
    answer->tokens += counted > 0 ? MIN(counted, INT32_MAX)
                                  : model_estimate_tokens(self->question->prompt) +
                                        model_estimate_tokens(bytes_of(json_string_value(content)));
    if (!json_is_string(content))
        return fault_set(fault, -EIO, "the model's reply is malformed: %s",
                         reply ? "it has no choices[0].message.content" : "it is not JSON");
    if (json_string_length(content) > MODEL_ANSWER_BYTES_MAX) {
        self->pause_ms = -1;
        return fault_set(fault, -E2BIG, "the model's answer is longer than %" PRId64 " KiB",
                         MODEL_ANSWER_BYTES_MAX / KIB);
    }
    buffer_set(&answer->text, bytes_of(""));
    add_without_key(self->settings, content, &answer->text);
    return 0;
}

static int read_refusal(asking_t *self, CURL *curl, long status, const json_t *reply,
                        fault_t *fault)
{
    curl_off_t after_s = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &after_s);
    bool may_pass =
        (status == 408 || status == 429 || status >= 500) && after_s <= PAUSE_MS_MAX / 1000;
    self->pause_ms = may_pass ? MAX(self->pause_ms, after_s * 1000) : -1;
    if (status == 401) /* whose words may have a part of the key */
        return fault_set(fault, -EIO, "the model's server answered 401; correct REFLEX_LLM_KEY");

    const json_t *error = json_object_get(reply, "error");
    CLEANUP(buffer_free) buffer_t complaint = {0};
    add_without_key(self->settings,
                    json_is_string(error) ? error : json_object_get(error, "message"), &complaint);
    if (status == 400 && complaint.data && strstr(complaint.data, "max_completion_tokens")) {
        self->limit_name = "max_completion_tokens";
        self->pause_ms = 0;
    }
    return fault_set(fault, -EIO, "the model's server answered %ld%s%.*s%s", status,
                     complaint.size > 0 ? ": " : "",
                     BYTES_FORMAT(text_head(buffer_bytes(&complaint), COMPLAINT_BYTES_MAX)),
                     status == 404
                         ? "; check REFLEX_LLM_URL, which usually ends in /v1, and the model's name"
                         : "");
}

static int attempt(asking_t *self, fault_t *fault)
{
    const settings_t *settings = self->settings;
    CLEANUP(memory_free) char *url = address(settings->llm_url);
    CLEANUP(buffer_free) buffer_t request = {0};
    CLEANUP(buffer_free) buffer_t text = {0};
    CLEANUP(transfer_free) transfer_t transfer = transfer_new(url);
    add_request(self, &request);
    transfer_add_header(&transfer, string_format("Content-Type: application/json"));
    if (key_of(settings).size > 0)
        transfer_add_header(
            &transfer, string_format("Authorization: Bearer %.*s", BYTES_FORMAT(key_of(settings))));
    curl_easy_setopt(transfer.curl, CURLOPT_POSTFIELDS, request.data);
    curl_easy_setopt(transfer.curl, CURLOPT_TIMEOUT_MS, (long)settings->llm_timeout_s * 1000);
    curl_easy_setopt(transfer.curl, CURLOPT_WRITEFUNCTION, keep);
    curl_easy_setopt(transfer.curl, CURLOPT_WRITEDATA, &text);
    int r = transfer_perform(&transfer, self->stop, fault);

    long status = 0;
    curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &status);
    json_auto_t *reply = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    if (r == 0)
        return read_answer(self, reply, fault);
    if (status >= 300)
        return read_refusal(self, transfer.curl, status, reply, fault);
    if (r == -ETIMEDOUT)
        return fault_set(fault, r,
                         "the model did not answer in %" PRId64 " s (REFLEX_LLM_TIMEOUT_S)",
                         settings->llm_timeout_s);
    return fault_wrap(fault, "no reply could be had from REFLEX_LLM_URL");
}

/* False if it is stopped first. */
static bool pause_for(const stop_t *stop, int64_t pause_ms)
{
    for (int64_t until_ms = clock_ms() + pause_ms; !stop_is_due(stop); poll(NULL, 0, LOOK_EVERY_MS))
        if (clock_ms() >= until_ms)
            return true;
    return false;
}

int model_ask(const settings_t *settings, const model_question_t *question, const stop_t *stop,
              model_answer_t *answer, fault_t *fault)
{
    asking_t self = {settings, question, stop, answer, "max_tokens"};
    for (int number = 1;; number++) {
        self.pause_ms = (int64_t)PAUSE_MS_MIN * number;
        int r = attempt(&self, fault);
        if (r == 0)
            return 0;
        bool is_last = number == LLM_ATTEMPTS || self.pause_ms < 0;
        if (!pause_for(stop, is_last ? 0 : self.pause_ms))
            return fault_set(fault, -EINTR, "the question was given up");
        if (is_last)
            return number > 1 ? fault_wrap(fault, "after %d attempts", number) : r;
    }
}
