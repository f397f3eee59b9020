reflex_component(store
    SOURCES admission.c bot.c catalog.c chunk.c db.c inspection.c journal.c lease.c ledger.c
            migrate.c news.c patch.c promotion.c question.c record.c repository.c resident.c rows.c
            submission.c
    USES base rules sql PkgConfig::pq)
