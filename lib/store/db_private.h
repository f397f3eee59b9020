/* The inside of a db_t, which db.c and db_listen.c share. No other file includes this one. */
#pragma once
#include "store/db_connection.h"
#include "store/news.h"

struct db {
    db_connection_t connection;
    local_news_t local_news;

    /* These belong to the current unit. */
    bool has_begun;
    news_t news;
    arena_t arena;
};
