/* Reading a user's YAML, with errors that name their line. */
#pragma once
#include <yaml.h>

#include "base/fault.h"
#include "base/text.h"

/* libyaml's time grows with the square of the nesting. */
#define YAML_DEPTH_MAX 32

/* One document, which may be empty. On success the caller deletes it. */
int yaml_text_load(bytes_t text, yaml_document_t *ret_document, fault_t *fault);

/* NULL unless it is a scalar that a C string can hold. */
const char *yaml_text_of(const yaml_node_t *node);
bool yaml_text_is_null(const yaml_node_t *node);
