/* The folder that has a scheduler's mirrors, and the thread that removes the mirror of a project
 * once the project has been removed. The folder is REFLEX_MIRROR_DIR, or else a temporary one that
 * lasts as long as this scheduler. */
#pragma once
#include "scheduler/landing/connections.h"

typedef struct mirror_folder mirror_folder_t;

int mirror_folder_start(const settings_t *settings, connections_t *connections,
                        mirror_folder_t **ret_folder, fault_t *fault);
void mirror_folder_destroy(mirror_folder_t **self_p);

/* Gives the folder's path, which lasts as long as `self`. Any thread may call it. */
int mirror_folder_path(mirror_folder_t *self, const char **ret_path, fault_t *fault);
