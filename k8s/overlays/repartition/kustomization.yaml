# Production with its workers stopped and `pamas repartition` running. See docs/runbook.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pamas
resources:
  - ../production
components:
  - ../../components/repartition
