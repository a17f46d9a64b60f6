apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pamas
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: pamas
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: metrics
  # By port alone, since the brokers and the resolver may be outside the cluster.
  egress:
    - ports:
        - port: 9092
        - port: 9093
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
