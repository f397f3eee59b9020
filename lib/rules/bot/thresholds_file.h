/* Reads a thresholds file, which is YAML. Pure. */
#pragma once
#include "rules/bot/thresholds.h"

/* Returns {"default": LAYER, "bots": {NAME: LAYER}}; or NULL, with a fault that begins with the
 * line. What the file has that we do not use is told in `warning`, which otherwise stays empty. */
json_t *thresholds_file_read(const settings_t *settings, bytes_t text, buffer_t *warning,
                             fault_t *fault);
