# For a first try on one host. The daemons share Unix sockets, so no key or password is needed.
#
#   docker compose -f deploy/compose.yaml up -d --build
#   docker compose -f deploy/compose.yaml exec broker reflex token create me --role admin
name: reflex-fleet

x-daemon: &daemon
  image: reflex-fleet
  pull_policy: never
  restart: unless-stopped
  cap_drop: [ALL]

x-socket: &socket
  driver_opts: { type: tmpfs, device: tmpfs, o: "size=1m,mode=1777" }

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    network_mode: none
    environment: { POSTGRES_USER: reflex, POSTGRES_HOST_AUTH_METHOD: trust }
    volumes: ["data:/var/lib/postgresql/data", "database:/var/run/postgresql"]
  broker:
    <<: *daemon
    build: { context: .., dockerfile: deploy/Containerfile }
    command: reflex-broker
    environment:
      REFLEX_DATABASE_URL: postgresql://reflex@/reflex
      REFLEX_CLIENT_ENDPOINT: ipc:///run/clients/broker
      REFLEX_WORKER_ENDPOINT: ipc:///run/workers/broker
      REFLEX_BROKER: ipc:///run/clients/broker
      # Projects' secrets need this key, which comes from your shell or from a .env file.
      REFLEX_SECRETS_KEY: ${REFLEX_SECRETS_KEY:-}
    volumes: ["database:/var/run/postgresql", "clients:/run/clients", "workers:/run/workers"]
  scheduler:
    <<: *daemon
    command: reflex-scheduler
    environment:
      REFLEX_DATABASE_URL: postgresql://reflex@/reflex
      REFLEX_SECRETS_KEY: ${REFLEX_SECRETS_KEY:-}
      REFLEX_MIRROR_DIR: /var/tmp/mirrors
    volumes: ["database:/var/run/postgresql", "mirrors:/var/tmp"]
  gateway:
    <<: *daemon
    command: reflex-gateway
    environment:
      REFLEX_BROKER: ipc:///run/clients/broker
      # Docker forwards the host's loopback to the container's interface, so plain HTTP stays on
      # this host. Publish the port elsewhere only through a proxy that terminates TLS.
      REFLEX_HTTP: "0.0.0.0:7451"
      REFLEX_TLS_PROXY: "True"
    volumes: ["clients:/run/clients"]
    ports: ["127.0.0.1:7451:7451"]
  worker:
    <<: *daemon
    command: reflex-worker
    network_mode: none
    environment: { REFLEX_WORKER_ENDPOINT: "ipc:///run/workers/broker", REFLEX_WORK_DIR: /var/tmp }
    volumes: ["workers:/run/workers", "work:/var/tmp"]
    # Docker's defaults forbid a cell's namespaces and its own /proc.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    mem_limit: 4g
    stop_grace_period: 16m

volumes:
  data:
  work:
  mirrors:
  database: *socket
  clients: *socket
  workers: *socket
