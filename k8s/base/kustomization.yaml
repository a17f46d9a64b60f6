apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
  - statefulset.yaml
configMapGenerator:
  - name: pamas
    literals:
      - PAMAS_BROKERS=kafka:9092
