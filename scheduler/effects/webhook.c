/* The channel that sends a notification to a webhook, as a POST of JSON that is signed with
 * HMAC-SHA256. notifier.c calls it. */
#include <sodium.h>

#include "base/text.h"
#include "scheduler/effects/channel.h"

static int check(const settings_t *settings, bool *ret_in_use, fault_t *fault)
{
    *ret_in_use = settings->webhook_url;
    if (!settings->webhook_url)
        return 0;
    if (!settings->webhook_secret)
        return fault_set(fault, -EINVAL,
                         "REFLEX_WEBHOOK_URL needs a REFLEX_WEBHOOK_SECRET to sign with");
    return transfer_check_http(settings, "REFLEX_WEBHOOK_URL", settings->webhook_url, false, fault);
}

static char *signature_header(const char *secret, bytes_t body)
{
    crypto_auth_hmacsha256_state state;
    unsigned char signature[crypto_auth_hmacsha256_BYTES];
    char hex[2 * sizeof(signature) + 1];
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)secret, strlen(secret));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)body.data, body.size);
    crypto_auth_hmacsha256_final(&state, signature);
    return string_format("X-Reflex-Signature: sha256=%s",
                         sodium_bin2hex(hex, sizeof(hex), signature, sizeof(signature)));
}

static int post(const settings_t *settings, row_t delivery, const stop_t *stop,
                progress_t *progress, fault_t *fault)
{
    (void)progress;
    CLEANUP(buffer_free) buffer_t json = {0};
    text_add_printable_json(&json, row_bytes(delivery, "body"));
    bytes_t body = buffer_bytes(&json);
    CLEANUP(transfer_free) transfer_t transfer = transfer_new(settings->webhook_url);
    transfer_add_header(&transfer, string_format("Content-Type: application/json"));
    transfer_add_header(&transfer, signature_header(settings->webhook_secret, body));
    curl_easy_setopt(transfer.curl, CURLOPT_POSTFIELDS, body.data);
    curl_easy_setopt(transfer.curl, CURLOPT_POSTFIELDSIZE, (long)body.size);
    return transfer_perform(&transfer, stop, fault);
}

const channel_t channel_webhook = {"webhook", check, post};
