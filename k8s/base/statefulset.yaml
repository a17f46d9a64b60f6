apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pamas
spec:
  serviceName: pamas
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: pamas
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pamas
    spec:
      automountServiceAccountToken: false
      # Service links would add PAMAS_* variables that are not settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: pamas:0.1.0
          args: [run]
          envFrom:
            - configMapRef:
                name: pamas
          ports:
            - name: metrics
              containerPort: 9464
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state
              mountPath: /var/lib/pamas
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
