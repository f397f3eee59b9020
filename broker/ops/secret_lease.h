/* Decrypts the secrets of the jobs that a sync has just leased, for that sync's reply, which is
 * never stored. This is the only place where a secret's value leaves a broker. */
#pragma once
#include "store/lease.h"

/* In each of the worker's granted rows whose column `secrets` is set, replaces that with a JSON
 * object of the values by their names. A job whose secrets cannot be given is withheld, with the
 * reason. A job that has none costs no statement. */
void secret_lease_fill(db_t *db, worker_t *worker);
