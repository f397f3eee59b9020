/* Loads a user's YAML with libyaml, and words its errors so that they name the line. The readers of
 * thresholds files and of service.yaml share it. It is pure. */
#pragma once
#include <yaml.h>

#include "base/fault.h"
#include "base/text.h"

/* The nesting is bounded because libyaml's time grows with its square. */
#define YAML_DEPTH_MAX 32

/* Loads the one document in `text`, which may be empty. On success the caller passes it to
 * yaml_document_delete(). */
int yaml_text_load(bytes_t text, yaml_document_t *ret_document, fault_t *fault);

/* Returns a scalar's text. Returns NULL for any other node, and for a scalar that is not clean
 * text. */
const char *yaml_text_of(const yaml_node_t *node);
bool yaml_text_is_null(const yaml_node_t *node);
