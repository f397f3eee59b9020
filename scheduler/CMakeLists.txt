reflex_component(scheduler
    SOURCES expiry.c retention.c
            effects/asker.c effects/courier.c effects/mail.c effects/webhook.c
            flows/build.c flows/dossier.c flows/flow.c flows/patch.c flows/promotion.c
    USES store model)
reflex_program(reflex-scheduler scheduler bin)
