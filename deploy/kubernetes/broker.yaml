# A StatefulSet, since a worker must reach each broker by a name of its own.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: reflex-broker }
spec:
  serviceName: reflex-broker
  podManagementPolicy: Parallel
  replicas: 2
  selector:
    matchLabels: &labels { app: reflex-broker }
  template:
    metadata: { labels: *labels }
    spec:
      containers:
        - name: broker
          image: reflex-fleet
          args: [reflex-broker]
          envFrom:
            - configMapRef: { name: reflex-settings }
            - secretRef: { name: reflex-database }
            - secretRef: { name: reflex-secrets-key, optional: true }
          env:
            - { name: REFLEX_LISTEN, value: "7450" }
            # For `kubectl exec`, which is the fleet's admin.
            - { name: REFLEX_CLIENT_ENDPOINT, value: "ipc:///tmp/broker" }
            - { name: REFLEX_BROKER, value: "ipc:///tmp/broker" }
          readinessProbe:
            exec: { command: [reflex, status] }
            timeoutSeconds: 5
          securityContext: {}
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 512Mi }
---
apiVersion: v1
kind: Service
metadata: { name: reflex-broker }
spec:
  clusterIP: None
  # Their names must outlast a failover of the database, when neither is ready.
  publishNotReadyAddresses: true
  selector: { app: reflex-broker }
  ports: [{ port: 7450 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: reflex-broker }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: reflex-broker }
