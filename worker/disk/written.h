/* Turns what a cell wrote, which is the upper folder of its overlay, into files that later cells
 * can have beneath theirs. A slot calls these functions once the cell has ended.
 *
 * The cell chose every name and mode in there. So no link is followed, no file is opened, and a
 * folder that is locked or very deep is left as it is. */
#pragma once
#include "base/fault.h"

/* Opens the folder `name`, even if the cell has locked it. Returns -1 if there is none. */
int written_open(int at, const char *name);

/* Moves `path` from beneath one folder to the same place beneath another. Returns 1, or 0 if there
 * is no such path, or else a negative errno. */
int written_move(int from_fd, int to_fd, const char *path);

/* Adds what `older_fd` has and the cell neither replaced nor removed, as hard links. */
int written_inherit(int folder_fd, int older_fd, fault_t *fault);

/* Removes the whiteouts, which are the overlay's marks for removed files, and each folder that held
 * nothing else. */
void written_drop_whiteouts(int folder_fd);
