reflex_component(broker
    SOURCES broker.c call.c group.c listener.c pool.c reply.c waiters.c
            ops/approval.c ops/blob.c ops/bot.c ops/ci.c ops/fleet.c ops/patch.c ops/policy.c
            ops/promotion.c ops/reflex.c ops/regression.c ops/run.c ops/thresholds.c
            ops/token.c ops/worker.c
    USES proto store)
reflex_program(reflex-broker broker bin)
