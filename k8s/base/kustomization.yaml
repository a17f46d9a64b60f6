apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - disruption-budget.yaml
  - network-policy.yaml
  - service.yaml
  - statefulset.yaml
configMapGenerator:
  - name: pamas
    literals:
      - PAMAS_BROKERS=kafka:9092
      - PAMAS_NAME=pamas
      - PAMAS_PARTITIONS=6
