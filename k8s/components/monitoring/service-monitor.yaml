apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: pamas
spec:
  # The alerts and the dashboard expect job="pamas", whatever the Service is called.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: pamas
  endpoints:
    - port: metrics
      interval: 30s
