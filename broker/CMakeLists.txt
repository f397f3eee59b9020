reflex_component(broker
    SOURCES broker.c call.c group.c listener.c pool.c reply.c room.c waiters.c
            edge/backlog.c edge/connections.c edge/doorman.c edge/sockets.c edge/throttle.c
            ops/approval.c ops/blob.c ops/bot.c ops/ci.c ops/fleet.c ops/joining.c ops/model.c
            ops/patch.c ops/placement.c ops/policy.c ops/promotion.c ops/reflex.c ops/regression.c
            ops/report.c ops/run.c ops/session.c ops/sync.c ops/thresholds.c ops/token.c
            ops/worker.c
            relay/landlords.c relay/order.c relay/switchboard.c
            ops/resident/box.c ops/resident/lodging.c ops/resident/resident.c
            ops/resident/service.c ops/resident/template.c
    USES proto store)
reflex_program(reflex-broker broker bin)
