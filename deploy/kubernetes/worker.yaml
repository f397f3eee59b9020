apiVersion: apps/v1
kind: Deployment
metadata: { name: reflex-worker }
spec:
  selector:
    matchLabels: &labels { app: reflex-worker }
  template:
    metadata: { labels: *labels }
    spec:
      hostUsers: false
      # SIGTERM drains it, and a suite may take 15 minutes.
      terminationGracePeriodSeconds: 960
      containers:
        - name: worker
          image: reflex-fleet
          args: [reflex-worker]
          envFrom:
            - configMapRef: { name: reflex-settings }
            - secretRef: { name: reflex-worker }
          env:
            # A worker would count the node's cores.
            - { name: REFLEX_SLOTS, value: "4" }
            # /tmp is an emptyDir on the node's disk, which restrictions.yaml gives every pod.
            - { name: REFLEX_WORK_DIR, value: /tmp }
            # The kept layers and four jobs together stay within the storage that is requested.
            - { name: REFLEX_LAYERS_MB, value: "8192" }
            - { name: REFLEX_JOB_DISK_MB, value: "3072" }
          startupProbe:
            exec: { command: [reflex-worker, --probe] }
            timeoutSeconds: 60
          # Cells get no cgroup of their own here, so this limit is what protects the node.
          resources:
            requests: { cpu: "4", memory: 10Gi, ephemeral-storage: 20Gi }
            limits: { memory: 10Gi }
          # No capability and no root. The runtime's defaults would forbid a cell's namespaces and
          # its own /proc; each cell has a stricter filter.
          securityContext:
            procMount: Unmasked
            seccompProfile: { type: Unconfined }
            appArmorProfile: { type: Unconfined }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: reflex-worker }
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: { app: reflex-worker }
