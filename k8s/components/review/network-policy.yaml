# Adds to the base's policy, to reach the model server.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pamas-review
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pamas-review
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 443
