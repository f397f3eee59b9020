/* Serves the worker's folders of wheels to a set-up, as pages of links that pip and uv can read.
 * The first folder of the indexes' `folders` is at /0/. The files are sent as they are, unread. */
#pragma once
#include <jansson.h>
#include <microhttpd.h>

/* Returns NULL if `path` names no folder, and no package directly in one. */
struct MHD_Response *wheel_folder_respond(const json_t *folders, const char *path);
