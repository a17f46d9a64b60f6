apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pamas
spec:
  maxUnavailable: 1
  # No worker is ready while Kafka is away, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: pamas
