# docs/deploy.md has the steps, and the three secrets.
resources: [broker.yaml, scheduler.yaml, gateway.yaml, worker.yaml]
images: [{ name: reflex-fleet, newName: reflex-fleet, newTag: 0.1.0 }]
configMapGenerator:
  - name: reflex-settings
    literals:
      - REFLEX_BROKER=tcp://reflex-broker-0.reflex-broker:7450,tcp://reflex-broker-1.reflex-broker:7450
patches:
  - { path: restrictions.yaml, target: { group: apps } }
