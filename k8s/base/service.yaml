apiVersion: v1
kind: Service
metadata:
  name: pamas
  labels:
    app.kubernetes.io/name: pamas
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: pamas
  ports:
    - name: metrics
      port: 9464
      targetPort: metrics
