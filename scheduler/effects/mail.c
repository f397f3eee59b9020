/* A plain-text mail over SMTP. */
#include <sodium.h>
#include <time.h>

#include "base/text.h"
#include "scheduler/effects/channel.h"

#define SEPARATORS ", "
/* So that an encoded word stays within its 75 characters (RFC 2047). */
#define WORD_BYTES_MAX 45

static int check_url(const settings_t *settings, bool *ret_has_user, fault_t *fault)
{
    return transfer_check_url("REFLEX_SMTP_URL", settings->smtp_url, "smtp", ret_has_user, fault);
}

static bool is_address(const char *text)
{
    return text && strchr(text, '@') && !strpbrk(text, "\r\n<>");
}

static int check(const settings_t *settings, bool *ret_in_use, fault_t *fault)
{
    *ret_in_use = settings->smtp_url || settings->mail_to;
    if (!*ret_in_use)
        return 0;
    if (!settings->smtp_url || !is_address(settings->mail_from) || !is_address(settings->mail_to))
        return fault_set(fault, -EINVAL,
                         "mail needs REFLEX_SMTP_URL, and plain addresses (name@host) in "
                         "REFLEX_MAIL_FROM and REFLEX_MAIL_TO");
    return check_url(settings, &(bool){0}, fault);
}

static bool is_plain(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~')
            return false;
    return !strstr(text, "=?");
}

/* A reflex's name is a user's text, so all but the plainest travels encoded. */
static char *subject_header(row_t letter)
{
    CLEANUP(memory_free)
    char *subject = string_format("[reflex] %.*s: %.*s", ROW_FORMAT(letter, "event"),
                                  ROW_FORMAT(letter, "about"));
    if (is_plain(subject))
        return string_format("Subject: %s", subject);
    buffer_t header = {0};
    buffer_format(&header, "Subject:");
    for (bytes_t rest = bytes_of(subject), word; (word = text_head(rest, WORD_BYTES_MAX)).size > 0;
         rest = bytes_slice(rest, word.size, SIZE_MAX)) {
        char encoded[sodium_base64_ENCODED_LEN(WORD_BYTES_MAX, sodium_base64_VARIANT_ORIGINAL)];
        buffer_format(&header, " =?UTF-8?B?%s?=",
                      sodium_bin2base64(encoded, sizeof(encoded), (const unsigned char *)word.data,
                                        word.size, sodium_base64_VARIANT_ORIGINAL));
    }
    return header.data;
}

static void add_headers(transfer_t *transfer, const settings_t *settings, row_t letter)
{
    time_t made_at = row_number(letter, "made_at");
    struct tm utc;
    char date[64];
    strftime(date, sizeof(date), "%a, %d %b %Y %T +0000", gmtime_r(&made_at, &utc));
    transfer_add_header(transfer, string_format("Date: %s", date));
    transfer_add_header(transfer, string_format("From: %s", settings->mail_from));
    transfer_add_header(transfer, string_format("To: %s", settings->mail_to));
    transfer_add_header(transfer, subject_header(letter));
    transfer_add_header(transfer, string_format("Message-ID: <reflex.%" PRId64 ".%" PRId64 "%s>",
                                                row_number(letter, "id"), (int64_t)made_at,
                                                strchr(settings->mail_from, '@')));
    transfer_add_header(transfer, string_format("Auto-Submitted: auto-generated"));
}

static struct curl_slist *recipients_of(const settings_t *settings)
{
    struct curl_slist *recipients = NULL;
    CLEANUP(memory_free) char *list = string_format("%s", settings->mail_to);
    for (char *rest = list, *address; (address = strtok_r(rest, SEPARATORS, &rest));)
        recipients = curl_slist_append(recipients, address);
    return recipients;
}

static int post(const settings_t *settings, row_t letter, const stop_t *stop, fault_t *fault)
{
    bool has_user = false;
    if (check_url(settings, &has_user, fault) < 0)
        return fault_code(fault);
    CLEANUP(transfer_free) transfer_t transfer = transfer_new(settings->smtp_url);
    add_headers(&transfer, settings, letter);

    curl_mime *body = curl_mime_init(transfer.curl);
    curl_mimepart *part = curl_mime_addpart(body);
    curl_mime_data(part, row_bytes(letter, "message").data, row_bytes(letter, "message").size);
    curl_mime_type(part, "text/plain; charset=utf-8");
    curl_mime_encoder(part, "quoted-printable");
    struct curl_slist *recipients = recipients_of(settings);

    /* A password never goes in the clear. */
    curl_easy_setopt(transfer.curl, CURLOPT_USE_SSL,
                     (long)(has_user ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    curl_easy_setopt(transfer.curl, CURLOPT_MAIL_FROM, settings->mail_from);
    curl_easy_setopt(transfer.curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(transfer.curl, CURLOPT_MIMEPOST, body);
    int r = transfer_perform(&transfer, stop, fault);
    curl_easy_setopt(transfer.curl, CURLOPT_MIMEPOST, NULL);
    curl_easy_setopt(transfer.curl, CURLOPT_MAIL_RCPT, NULL);
    curl_mime_free(body);
    curl_slist_free_all(recipients);
    return r;
}

const channel_t channel_mail = {"mail", check, post};
