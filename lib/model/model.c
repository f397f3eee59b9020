#include "model/model.h"

#include <poll.h>

#include "base/text.h"

#define PATH "/chat/completions"
#define NEWER_LIMIT_NAME "max_completion_tokens"
#define REPLY_BYTES_MAX (4 * MIB)
/* The pause before another attempt is one of these, multiplied by the number of the attempt that
 * failed. */
#define PAUSE_MS 250
#define BUSY_PAUSE_MS 2000
/* A server that asks for a longer pause is not tried again. */
#define PAUSE_MS_MAX 20000
#define STOP_CHECK_MS 50

typedef struct {
    const settings_t *settings;
    const model_question_t *question;
    const stop_t *stop;
    model_answer_t *answer;
    const char *limit_name; /* this server's name for `tokens_max` */
    int64_t retry_after_ms; /* the last reply's Retry-After, or 0 */
} model_call_t;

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
    return transfer_check_http(settings, "REFLEX_LLM_URL", settings->llm_url, key.size > 0, fault);
}

void model_answer_free(model_answer_t *self)
{
    buffer_free(&self->text);
}

/* Adds PATH to the configured URL, before any query, unless the URL already ends with it. The
 * caller frees the result. */
static char *completions_url(const char *url)
{
    bytes_t base = {url, strcspn(url, "?")};
    const char *query = url + base.size;
    while (base.size > 0 && base.data[base.size - 1] == '/')
        base.size--;
    bool is_whole =
        bytes_is(bytes_slice(base, base.size - MIN(base.size, strlen(PATH)), SIZE_MAX), PATH);
    return string_format("%.*s%s%s", BYTES_FORMAT(base), is_whole ? "" : PATH, query);
}

static void add_request(const model_call_t *self, buffer_t *out)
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

static size_t append_body(const char *data, size_t size, size_t count, void *reply)
{
    if (((buffer_t *)reply)->size + size * count > REPLY_BYTES_MAX)
        return 0;
    buffer_append(reply, data, size * count);
    return size * count;
}

static int read_reply(model_call_t *self, CURL *curl, long status, bytes_t body, fault_t *fault)
{
    const char *query = strchr(self->settings->llm_url, '?');
    model_reply_t reply = {status, body, key_of(self->settings), bytes_of(query)};
    curl_off_t after_s = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &after_s);
    self->retry_after_ms = MIN(MAX(after_s, 0), INT32_MAX) * 1000;
    self->answer->tokens += model_reply_tokens(&reply, self->question->prompt);
    int r = model_reply_read(&reply, &self->answer->text, fault);
    /* OpenAI's newer models know the limit only by its newer name, and say so. */
    if (status == 400 && !string_is(self->limit_name, NEWER_LIMIT_NAME) &&
        strstr(fault->message, NEWER_LIMIT_NAME)) {
        self->limit_name = NEWER_LIMIT_NAME;
        r = fault->code = -EAGAIN;
    }
    return r;
}

static int attempt(model_call_t *self, fault_t *fault)
{
    const settings_t *settings = self->settings;
    CLEANUP(memory_free) char *url = completions_url(settings->llm_url);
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
    curl_easy_setopt(transfer.curl, CURLOPT_WRITEFUNCTION, append_body);
    curl_easy_setopt(transfer.curl, CURLOPT_WRITEDATA, &text);
    int r = transfer_perform(&transfer, self->stop, fault);

    long status = 0;
    curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &status);
    if (r == 0 || status >= 300)
        return read_reply(self, transfer.curl, status, buffer_bytes(&text), fault);
    if (r == -ETIMEDOUT)
        return fault_set(fault, r,
                         "the model did not answer in %" PRId64 " s (REFLEX_LLM_TIMEOUT_S)",
                         settings->llm_timeout_s);
    fault->code = -EAGAIN;
    return fault_wrap(fault, "no reply could be had from REFLEX_LLM_URL");
}

/* Returns the pause before the attempt after this failed one, or -1 if there is to be none. */
static int64_t pause_after(const model_call_t *self, int number, int code)
{
    bool is_transient = code == -EBUSY || code == -EAGAIN || code == -ETIMEDOUT;
    if (!is_transient || number == LLM_ATTEMPTS || self->retry_after_ms > PAUSE_MS_MAX)
        return -1;
    if (self->retry_after_ms > 0)
        return self->retry_after_ms;
    return (int64_t)(code == -EBUSY ? BUSY_PAUSE_MS : PAUSE_MS) * number;
}

/* Sleeps for `pause_ms`. Returns false if `stop` ends the pause early. */
static bool pause_for(const stop_t *stop, int64_t pause_ms)
{
    for (int64_t until_ms = clock_ms() + pause_ms; !stop_is_due(stop); poll(NULL, 0, STOP_CHECK_MS))
        if (clock_ms() >= until_ms)
            return true;
    return false;
}

int model_ask(const settings_t *settings, const model_question_t *question, const stop_t *stop,
              model_answer_t *answer, fault_t *fault)
{
    model_call_t self = {settings, question, stop, answer, "max_tokens"};
    for (int number = 1;; number++) {
        self.retry_after_ms = 0;
        int r = attempt(&self, fault);
        if (r == 0)
            return 0;
        int64_t pause_ms = pause_after(&self, number, r);
        if (!pause_for(stop, MAX(pause_ms, 0)))
            return fault_set(fault, -EINTR, "the question was given up");
        if (pause_ms < 0)
            return number > 1 ? fault_wrap(fault, "after %d attempts", number) : r;
    }
}
