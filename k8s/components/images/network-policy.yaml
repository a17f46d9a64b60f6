# Adds to the base's policy, to reach the images' hosts.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pamas-images
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pamas-images
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 443
