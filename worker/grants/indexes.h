/* The package indexes that the worker's own package managers are configured with, along with their
 * credentials and certificates. This module gathers the managers' files, and has indexes.py make
 * sense of them. A set-up's proxy is the only user of the result. Any thread may call
 * indexes_read(). */
#pragma once
#include <jansson.h>

#include "base/settings.h"

typedef struct indexes indexes_t;

/* Checks REFLEX_SETUP_HOSTS, and reads the files. Call it before the worker gives up root: a file
 * that it cannot read afterwards keeps the text that it had now. */
int indexes_new(const settings_t *settings, indexes_t **ret_indexes, fault_t *fault);
void indexes_destroy(indexes_t **self_p);

typedef enum {
    INDEXES_OFFLINE,     /* only REFLEX_WHEELS */
    INDEXES_FOR_RUNTIME, /* REFLEX_WHEELS, and the hosts that REFLEX_SETUP_HOSTS names */
    INDEXES_ALL,
    INDEXES_USE_COUNT,
} indexes_use_t;

/* Gives a reference to the object that indexes.py describes, which must not be changed. It is made
 * again only if a file has changed. `wheels_folder` may be NULL. */
int indexes_read(indexes_t *self, indexes_use_t use, const char *wheels_folder,
                 json_t **ret_indexes, fault_t *fault);
