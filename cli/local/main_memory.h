/* Copies the main memory, a SQLite database, while runs use it. backup.c is the only caller.
 *
 * Reflexes wrote its files, so SQLite must not open them outside a cell. This module takes the
 * locks that SQLite's readers take, and copies the files as bytes. A journal or a write-ahead log
 * goes along, and the first run that opens the copy applies it. */
#pragma once
#include "base/account.h"

/* The names of the main memory's files, in the order of copying. The database comes last. */
#define MAIN_MEMORY_FILE_COUNT 3
extern const char *const main_memory_files[MAIN_MEMORY_FILE_COUNT];

typedef struct main_memory main_memory_t;

/* Waits for a commit that is under way, and holds off the next. Gives NULL if `folder` has no main
 * memory. */
int main_memory_lock(const char *folder, main_memory_t **ret_memory, fault_t *fault);
/* Copies the main memory, as it was when it was locked, into the folder `to_fd`. */
int main_memory_copy(main_memory_t *self, int to_fd, fault_t *fault);
/* Lets runs commit again. */
void main_memory_destroy(main_memory_t **self_p);

bool main_memory_is_in(const char *folder);
/* Copies a main memory that is not in use into the folder `to`, and gives it to the worker's user.
 * It fails if `to` has a main memory already. */
int main_memory_install(const char *from, const char *to, account_t owner, fault_t *fault);
void main_memory_remove(const char *folder);
