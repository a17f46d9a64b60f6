apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - alerts.yaml
  - service-monitor.yaml
configMapGenerator:
  - name: pamas-dashboard
    files: [pamas.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
