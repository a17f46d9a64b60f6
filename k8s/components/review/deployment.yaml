apiVersion: apps/v1
kind: Deployment
metadata:
  name: pamas-review
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pamas-review
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pamas-review
        app.kubernetes.io/part-of: pamas
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: review
          image: pamas
          args: [review]
          envFrom:
            - configMapRef: {name: pamas}
            - secretRef: {name: pamas-secrets, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
          livenessProbe:
            httpGet: {path: /live, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/pamas}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/pamas/tls, readOnly: true}
      volumes:
        - {name: state, emptyDir: {sizeLimit: 1Gi}}
        - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
        - {name: tls, secret: {secretName: pamas-tls, optional: true}}
