# Stops the workers and splits their state into PAMAS_PARTITIONS. See docs/runbook.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - job.yaml
replicas:
  - {name: pamas, count: 0}
patches:
  - target: {kind: ScaledObject, name: pamas}
    patch: |
      apiVersion: keda.sh/v1alpha1
      kind: ScaledObject
      metadata:
        name: pamas
        annotations:
          autoscaling.keda.sh/paused-replicas: "0"
# The Job runs the workers' own image, wherever an overlay has moved it.
replacements:
  - source: {kind: StatefulSet, name: pamas, fieldPath: spec.template.spec.containers.0.image}
    targets:
      - select: {kind: Job}
        fieldPaths: [spec.template.spec.containers.0.image]
