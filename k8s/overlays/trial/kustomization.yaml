# One worker with a small disk. It needs no operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pamas
resources:
  - ../../base
replicas:
  - {name: pamas, count: 1}
configMapGenerator:
  - name: pamas
    behavior: merge
    literals:
      - PAMAS_RETENTION__PARTITION_GIB=0.25
patches:
  - target: {kind: StatefulSet, name: pamas}
    patch: |
      - {op: replace, path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage, value: 4Gi}
