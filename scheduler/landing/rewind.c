#include "scheduler/landing/rewind.h"

#include "rules/flow/report.h"

/* Some rows of lander_landed.sql. */
typedef struct {
    struct landed {
        int64_t id, age;
        object_id_t commit;
        bool was_rewound, is_rewound;
    } * items;
    size_t count;
} landed_list_t;

static void landed_list_free(landed_list_t *self)
{
    free(self->items);
}

static int load(const claim_t *claim, bool never_left, landed_list_t *out, fault_t *fault)
{
    db_t *db = claim_read(claim);
    ROWS_EACH (row, db_query(db, lander_landed, value_number(claim->project_id),
                             value_number(never_left))) {
        out->items = memory_grow(out->items, out->count, sizeof(*out->items));
        struct landed *it = &out->items[out->count++];
        *it = (struct landed){row_number(row, "id"), row_number(row, "age")};
        it->was_rewound = it->is_rewound = row_number(row, "is_rewound");
        snprintf(it->commit.text, sizeof(it->commit.text), "%.*s", ROW_FORMAT(row, "commit"));
    }
    return claim_finish(claim, db, fault);
}

/* Of the commits that have never left the branch, each descends from those of earlier pushes. So
 * the search among them ends with the latest push of which the branch still has a commit. */
static int update(const claim_t *claim, mirror_t *mirror, const char *tip, bool never_left,
                  fault_t *fault)
{
    CLEANUP(landed_list_free) landed_list_t list = {0};
    if (load(claim, never_left, &list, fault) < 0)
        return fault_code(fault);
    int64_t age_max = INT64_MAX;
    bool has_news = false;
    for (size_t i = 0; i < list.count && list.items[i].age <= age_max; i++) {
        struct landed *it = &list.items[i];
        int r = mirror_is_ancestor(mirror, it->commit.text, tip, fault);
        if (r < 0)
            return r;
        it->is_rewound = r == 0;
        has_news |= it->is_rewound != it->was_rewound;
        if (never_left && !it->is_rewound)
            age_max = it->age;
    }
    if (!has_news)
        return 0;
    db_t *db = claim_begin(claim);
    ITEMS_EACH (it, list)
        if (it->is_rewound != it->was_rewound)
            db_send(db, lander_set_rewound, value_number(it->id), value_number(it->is_rewound));
    return claim_commit(claim, db, 0, fault);
}

int rewind_follow(const claim_t *claim, mirror_t *mirror, const char *tip, fault_t *fault)
{
    db_t *db = claim_read(claim);
    CLEANUP(buffer_free) buffer_t earlier = {0};
    buffer_set(&earlier,
               row_bytes(db_query(db, lander_tip, value_number(claim->project_id)), "tip"));
    if (claim_finish(claim, db, fault) < 0)
        return fault_code(fault);
    if (string_is(earlier.data, tip))
        return 0;
    /* Any move may bring commits back, but only a move that is not forward can lose some. */
    if (update(claim, mirror, tip, false, fault) < 0)
        return fault_code(fault);
    int r = earlier.data ? mirror_is_ancestor(mirror, earlier.data, tip, fault) : 1;
    return r == 0 ? update(claim, mirror, tip, true, fault) : MIN(r, 0);
}
