/* The channel that sends a notification as a plain-text mail over SMTP. notifier.c calls it. A mail
 * leaves this host only under TLS, and each recipient gets it once, whatever becomes of the others.
 */
#include <sodium.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "scheduler/effects/channel.h"

#define SEPARATORS ", "
/* This keeps an encoded word of a header within its 75 characters (RFC 2047). */
#define WORD_BYTES_MAX 45
#define REPLY_BYTES_MAX 200
/* From here up, a reply turns a mailbox or a mail down for good. A lower one may mean a passing
 * trouble, or a password that the operator can correct. */
#define STATUS_REFUSED_MIN 550

static int check_url(const settings_t *settings, transfer_url_t *ret_url, fault_t *fault)
{
    return transfer_check_url("REFLEX_SMTP_URL", settings->smtp_url, "smtp", ret_url, fault);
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
    if (settings->smtp_ca && access(settings->smtp_ca, R_OK) < 0)
        return fault_errno(fault,
                           "REFLEX_SMTP_CA must be the whole path of a file that user %u can read, "
                           "and %s is not",
                           geteuid(), settings->smtp_ca);
    return check_url(settings, &(transfer_url_t){0}, fault);
}

static bool is_plain(const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~')
            return false;
    return !strstr(text, "=?");
}

/* A reflex's name is a user's text, so all but the plainest travels encoded. */
static char *subject_header(row_t delivery)
{
    CLEANUP(buffer_free) buffer_t subject = {0};
    buffer_format(&subject, "[reflex] %.*s: ", ROW_FORMAT(delivery, "event"));
    text_add_printable(&subject, row_bytes(delivery, "about"));
    if (is_plain(subject.data))
        return string_format("Subject: %s", subject.data);
    buffer_t header = {0};
    buffer_format(&header, "Subject:");
    for (bytes_t rest = buffer_bytes(&subject), word;
         (word = text_head(rest, WORD_BYTES_MAX)).size > 0;
         rest = bytes_slice(rest, word.size, SIZE_MAX)) {
        char encoded[sodium_base64_ENCODED_LEN(WORD_BYTES_MAX, sodium_base64_VARIANT_ORIGINAL)];
        buffer_format(&header, " =?UTF-8?B?%s?=",
                      sodium_bin2base64(encoded, sizeof(encoded), (const unsigned char *)word.data,
                                        word.size, sodium_base64_VARIANT_ORIGINAL));
    }
    return header.data;
}

static void add_headers(transfer_t *transfer, const settings_t *settings, row_t delivery)
{
    time_t made_at = row_number(delivery, "made_at");
    struct tm utc;
    char date[64];
    strftime(date, sizeof(date), "%a, %d %b %Y %T +0000", gmtime_r(&made_at, &utc));
    transfer_add_header(transfer, string_format("Date: %s", date));
    transfer_add_header(transfer, string_format("From: %s", settings->mail_from));
    transfer_add_header(transfer, string_format("To: %s", settings->mail_to));
    transfer_add_header(transfer, subject_header(delivery));
    transfer_add_header(transfer, string_format("Message-ID: <reflex.%" PRId64 ".%" PRId64 "%s>",
                                                row_number(delivery, "id"), (int64_t)made_at,
                                                strchr(settings->mail_from, '@')));
    transfer_add_header(transfer, string_format("Auto-Submitted: auto-generated"));
}

/* Returns the recipients that no earlier attempt has reached. */
static struct curl_slist *recipients_of(const settings_t *settings, row_t delivery)
{
    struct curl_slist *recipients = NULL;
    CLEANUP(memory_free) char *list = string_format("%s", settings->mail_to);
    for (char *rest = list, *address; (address = strtok_r(rest, SEPARATORS, &rest));)
        if (!bytes_has_word(row_bytes(delivery, "reached"), bytes_of(address)))
            recipients = curl_slist_append(recipients, address);
    return recipients;
}

/* On loopback STARTTLS is still taken, since a server may insist on it. But its certificate is
 * usually self-signed and protects nothing there, so it is checked only against a CA that is set.
 */
static void set_tls(CURL *curl, const settings_t *settings, transfer_url_t url)
{
    curl_easy_setopt(curl, CURLOPT_USE_SSL,
                     (long)(url.is_loopback ? CURLUSESSL_TRY : CURLUSESSL_ALL));
    if (settings->smtp_ca) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, settings->smtp_ca);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    } else if (url.is_loopback && !url.is_tls) {
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
    }
}

typedef struct {
    const settings_t *settings;
    row_t delivery;
    const stop_t *stop;
    transfer_url_t url;
    long status;                   /* of the server's last reply */
    char refusal[REPLY_BYTES_MAX]; /* its last line that began with 4 or 5 */
} sending_t;

static size_t note_reply(const char *data, size_t size, size_t count, void *context)
{
    sending_t *self = context;
    bytes_t line = text_trim((bytes_t){data, size * count});
    if (line.size > 0 && (line.data[0] == '4' || line.data[0] == '5')) {
        CLEANUP(buffer_free) buffer_t printable = {0};
        text_add_printable(&printable, line);
        snprintf(self->refusal, sizeof(self->refusal), "%.*s",
                 BYTES_FORMAT(text_head(buffer_bytes(&printable), sizeof(self->refusal) - 1)));
    }
    return size * count;
}

static int explain_failure(const sending_t *self, fault_t *fault)
{
    if (fault->code == -EPROTO)
        return fault_wrap(fault, "mail needs TLS to another host: a server with STARTTLS or "
                                 "smtps://, and a certificate that the system or REFLEX_SMTP_CA "
                                 "trusts");
    if (self->status >= 400)
        return fault_set(fault, -EIO, "the server answered %s", self->refusal);
    return fault_code(fault);
}

/* Sends one mail, which reaches all of the recipients or none. */
static int send_to(sending_t *self, struct curl_slist *recipients, fault_t *fault)
{
    CLEANUP(transfer_free) transfer_t transfer = transfer_new(self->settings->smtp_url);
    add_headers(&transfer, self->settings, self->delivery);
    set_tls(transfer.curl, self->settings, self->url);

    CLEANUP(buffer_free) buffer_t text = {0};
    text_add_printable(&text, row_bytes(self->delivery, "message"));
    curl_mime *body = curl_mime_init(transfer.curl);
    curl_mimepart *part = curl_mime_addpart(body);
    curl_mime_data(part, text.data, text.size);
    curl_mime_type(part, "text/plain; charset=utf-8");
    curl_mime_encoder(part, "quoted-printable");

    curl_easy_setopt(transfer.curl, CURLOPT_HEADERFUNCTION, note_reply);
    curl_easy_setopt(transfer.curl, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(transfer.curl, CURLOPT_MAIL_FROM, self->settings->mail_from);
    curl_easy_setopt(transfer.curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(transfer.curl, CURLOPT_MIMEPOST, body);
    int r = transfer_perform(&transfer, self->stop, fault);
    curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &self->status);
    curl_easy_setopt(transfer.curl, CURLOPT_MIMEPOST, NULL);
    curl_easy_setopt(transfer.curl, CURLOPT_MAIL_RCPT, NULL);
    curl_mime_free(body);
    return r < 0 ? explain_failure(self, fault) : 0;
}

/* Sends each recipient a mail of its own, but begins none after `until_ms`. */
static int send_apart(sending_t *self, const struct curl_slist *recipients, int64_t until_ms,
                      progress_t *progress, fault_t *fault)
{
    CLEANUP(buffer_free) buffer_t failures = {0};
    bool may_pass = false;
    for (const struct curl_slist *each = recipients; each; each = each->next) {
        self->status = 0;
        int r = clock_ms() < until_ms
                    ? send_to(self, &(struct curl_slist){each->data}, fault)
                    : fault_set(fault, -ETIMEDOUT, "this attempt had no time left");
        if (r == 0) {
            buffer_join(&progress->reached, " ", bytes_of(each->data));
        } else {
            buffer_join(&failures, "; ", bytes_of(each->data));
            buffer_format(&failures, ": %s", fault->message);
            may_pass |= self->status < STATUS_REFUSED_MIN;
        }
    }
    /* When nobody at all can be reached, the fault is more likely the sender's or the server's. */
    progress->is_complete =
        !may_pass && (progress->reached.size > 0 || row_bytes(self->delivery, "reached").size > 0);
    if (failures.size == 0)
        return 0;
    return fault_set(fault, -EIO, "%.*s",
                     BYTES_FORMAT(text_head(buffer_bytes(&failures), sizeof(fault->message) - 1)));
}

static int post(const settings_t *settings, row_t delivery, const stop_t *stop,
                progress_t *progress, fault_t *fault)
{
    sending_t self = {settings, delivery, stop};
    if (check_url(settings, &self.url, fault) < 0)
        return fault_code(fault);
    int64_t until_ms = clock_ms() + TRANSFER_MS_MAX;
    struct curl_slist *recipients = recipients_of(settings, delivery);
    bool has_several = recipients && recipients->next;
    int r = has_several ? send_to(&self, recipients, fault) : 0;
    /* libcurl does not say which of several recipients a refusal was about. */
    if (!has_several || (r == -EIO && self.status >= 400))
        r = send_apart(&self, recipients, until_ms, progress, fault);
    curl_slist_free_all(recipients);
    return r;
}

const channel_t channel_mail = {"mail", check, post};
