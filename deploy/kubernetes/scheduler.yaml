apiVersion: apps/v1
kind: Deployment
metadata: { name: reflex-scheduler }
spec:
  replicas: 2
  selector:
    matchLabels: &labels { app: reflex-scheduler }
  template:
    metadata: { labels: *labels }
    spec:
      containers:
        - name: scheduler
          image: reflex-fleet
          args: [reflex-scheduler]
          envFrom:
            - configMapRef: { name: reflex-settings }
            - secretRef: { name: reflex-database }
            - secretRef: { name: reflex-secrets-key, optional: true }
          env:
            # A new pod fetches its mirrors again, so they need no lasting volume.
            - { name: REFLEX_MIRROR_DIR, value: /tmp/mirrors }
          securityContext: {}
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 512Mi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: reflex-scheduler }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: reflex-scheduler }
