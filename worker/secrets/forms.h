/* The forms in which a program is likely to print a secret: as it is, escaped for JSON, Python, XML
 * or a URL, with a terminal's line ends, in lower case, in hexadecimal, and in base64. mask.h looks
 * for all of them. Pure. */
#pragma once
#include "base/bytes.h"

typedef void form_visit_t(void *context, bytes_t form);

/* Calls `visit` with each form, which lasts only for that call. Several forms may be equal. */
void forms_each(bytes_t secret, form_visit_t *visit, void *context);
