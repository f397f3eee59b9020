/* Measures the files that a cell has deleted but still holds open, which du cannot see. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

/* Returns the bytes on disk of such files, among the descriptors of `top` and its descendants. */
int64_t open_files_deleted_bytes(pid_t top);
