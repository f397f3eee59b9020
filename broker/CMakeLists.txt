reflex_component(broker
    SOURCES broker.c call.c group.c listener.c pool.c reply.c waiters.c
            ops/blob.c ops/fleet.c ops/reflex.c ops/run.c ops/worker.c
    USES proto store)
reflex_program(reflex-broker broker bin)
