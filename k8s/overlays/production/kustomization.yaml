# Needs KEDA, the Prometheus operator, and a Strimzi cluster named kafka in the same namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pamas
resources:
  - ../../base
components:
  - ../../components/keda
  - ../../components/monitoring
  - ../../components/strimzi
images:
  - {name: pamas, newName: registry.example/pamas}
configMapGenerator:
  - name: pamas
    behavior: merge
    literals:
      # In full, since KEDA looks it up from its own namespace.
      - PAMAS_BROKERS=kafka-kafka-bootstrap.pamas.svc:9092
replacements:
  - source: {kind: ConfigMap, name: pamas, fieldPath: data.PAMAS_BROKERS}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.bootstrapServers]
  - source: {kind: ConfigMap, name: pamas, fieldPath: data.PAMAS_NAME}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.consumerGroup]
  - source: {kind: ConfigMap, name: pamas, fieldPath: data.PAMAS_PARTITIONS}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.maxReplicaCount]
      - select: {kind: KafkaTopic, name: raw-posts}
        fieldPaths: [spec.partitions]
