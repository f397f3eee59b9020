# Prometheus's rules for a gateway's /metrics, scraped as the job `reflex`. Each gateway gives the whole
# fleet's figures, hence max().
groups:
  - name: reflex-fleet
    rules:
      - alert: ReflexFleetUnreachable
        expr: absent(up{job="reflex"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "No gateway reaches a broker and the database." }
      - alert: ReflexNoWorker
        expr: max(reflex_workers{state="ready"}) == 0 and max(reflex_queue_jobs{state=~"queued|inspecting"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Jobs wait, and no worker takes any." }
      - alert: ReflexQueueOld
        expr: max(reflex_queue_oldest_age_seconds{state="queued"}) > 900
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A job has waited a quarter of an hour; see report.queue for its labels." }
      - alert: ReflexWorkerTroubled
        expr: max(reflex_workers{state="troubled"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A worker can start no cell; `reflex status` says why." }
      - alert: ReflexRemoteTroubled
        expr: max(reflex_projects{state="troubled"}) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Work waits for a git remote that fails; `reflex queue` says why." }
      - alert: ReflexLandingOld
        expr: max(reflex_landing_oldest_age_seconds{state=~"queued|testing"}) > 7200
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A patch has waited two hours to land; `reflex queue` says for what." }
      - alert: ReflexRunsLost
        # Summed first, since a kind's series begins only with its first loss.
        expr: increase(sum(max by (kind) (reflex_jobs_total{outcome="lost"}))[15m:]) > 0
        labels: { severity: warning }
        annotations: { summary: "A job has used up its attempts on faults of the fleet." }
