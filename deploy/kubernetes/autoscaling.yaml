# For KEDA; apply it apart. The secret has a URL for the role reflex_report.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: { name: reflex-report }
spec:
  secretTargetRef: [{ parameter: connection, name: reflex-report, key: url }]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: reflex-worker }
spec:
  scaleTargetRef: { name: reflex-worker }
  minReplicaCount: 1
  maxReplicaCount: 50
  triggers:
    - type: postgresql
      authenticationRef: { name: reflex-report }
      metadata:
        # A worker for each 16 jobs that it could take. It counts no further than 50 workers need.
        targetQueryValue: "16"
        query: >-
          SELECT count(*) FROM (SELECT FROM report.queue
          WHERE state IN ('queued', 'running') AND labels = '{}' LIMIT 800) AS jobs
