# Runs `pamas review`. Add PAMAS_REVIEW__URL and PAMAS_REVIEW__MODEL to the ConfigMap.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - deployment.yaml
  - network-policy.yaml
replacements:
  - source: {kind: StatefulSet, name: pamas, fieldPath: spec.template.spec.containers.0.image}
    targets:
      - select: {kind: Deployment, name: pamas-review}
        fieldPaths: [spec.template.spec.containers.0.image]
