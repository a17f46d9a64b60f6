apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - scaled-object.yaml
patches:
  # Or each apply would undo KEDA's choice.
  - target: {kind: StatefulSet, name: pamas}
    patch: |
      - {op: remove, path: /spec/replicas}
