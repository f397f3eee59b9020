/* Tells whether a clean merge has put a change where the change was made. Pure.
 *
 * A three-way merge finds a hunk's place by a diff, and a diff may take a copy of the hunk's
 * surroundings for the original. The merge is then clean, but is not the change that was judged.
 *
 * A hunk is in doubt if the merged file repeats both the three lines before it and the three lines
 * after it. It is then accepted only if one place alone has its lines, the longest match of what
 * came before it, and the longest match of what came after it. */
#pragma once
#include "base/bytes.h"

/* `changed` is a file as the change has left it, and `diff` is the change to that file as a unified
 * diff with no context. `merged` is the same file after the merge. The answer is also no if the
 * files are so repetitive that finding out would take too long. */
bool placement_is_certain(bytes_t diff, bytes_t changed, bytes_t merged);
