/* The main loop of a zygote of residents (boxes and services). Its cells live side by side, so they
 * share its warm pages and its read-only root, and nothing else. Each has a user namespace of its
 * own, because the kernel counts limits for each user namespace. */
#pragma once
#include "worker/cell/profile.h"

/* Waits for the worker to ask for a cell, and forks that cell without waiting for it to end.
 * Returns -EPIPE when the worker has gone. */
int split_one(const cell_profile_t *profile, bytes_t filter);
