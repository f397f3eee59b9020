reflex_component(scheduler
    SOURCES expiry.c retention.c
            effects/courier.c effects/mail.c effects/transfer.c effects/webhook.c
            flows/dossier.c flows/flow.c flows/patch.c flows/promotion.c
    USES store PkgConfig::curl)
reflex_program(reflex-scheduler scheduler bin)
