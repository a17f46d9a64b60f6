apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: pamas
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: pamas
  minReplicaCount: 2
  # Workers beyond the number of partitions stand idle.
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change moves state, and lag grows while it does, so scale slowly.
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 300
          policies:
            - {type: Pods, value: 2, periodSeconds: 900}
        scaleDown:
          stabilizationWindowSeconds: 3600
          policies:
            - {type: Pods, value: 1, periodSeconds: 1800}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: kafka:9092
        consumerGroup: pamas
        topic: raw-posts
        lagThreshold: "5000"
        offsetResetPolicy: earliest
