/* Shows what a box's code has displayed, and its result. Each is a *bundle*: a JSON object with the
 * same value in several media types. The text is printed, and an image can be saved in a file. */
#pragma once
#include "base/bytes.h"
#include "base/fault.h"

/* These take the JSON of `results` in a reply of box.code. */
void displays_print(bytes_t results);
/* Saves each image in the existing `folder`, under a name that nothing there has, and says where.
 * With no folder, it only says how to get them. */
int displays_save_images(bytes_t results, const char *folder, fault_t *fault);
