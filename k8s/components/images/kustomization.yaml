# Runs `pamas images`. Add PAMAS_IMAGES__HOSTS to the ConfigMap.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - deployment.yaml
  - network-policy.yaml
