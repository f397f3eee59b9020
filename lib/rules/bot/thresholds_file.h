/* Reads a thresholds file, such as config/self_coding_thresholds.yaml, into layers (see
 * thresholds.h). The broker calls it when a client loads the file. It is pure. */
#pragma once
#include "rules/bot/thresholds.h"

/* Returns {"default": LAYER, "bots": {NAME: LAYER}}, or NULL with a fault whose message begins with
 * the line number. Keys that we do not use are listed in `warning`, which otherwise stays empty. */
json_t *thresholds_file_read(const settings_t *settings, bytes_t text, buffer_t *warning,
                             fault_t *fault);
