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
        app.kubernetes.io/part-of: pamas
    spec:
      automountServiceAccountToken: false
      # Service links would add PAMAS_* variables that are not settings.
      enableServiceLinks: false
      # A worker drains within 30 seconds of SIGTERM.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: pamas
      containers:
        - name: worker
          image: pamas:0.1.0
          args: [run]
          env:
            # Static membership: a pod that returns in time keeps the partitions on its disk.
            - name: PAMAS_INSTANCE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          envFrom:
            - configMapRef:
                name: pamas
            - secretRef:
                name: pamas-secrets
                optional: true
          ports:
            - name: metrics
              containerPort: 9464
          # An hour, since a worker without its disk reads the whole changelog.
          startupProbe:
            httpGet: {path: /startup, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          readinessProbe:
            httpGet: {path: /ready, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          # A minute, since the port is closed while a worker restarts itself in place.
          livenessProbe:
            httpGet: {path: /live, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            limits:
              cpu: "2"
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
            - name: tls
              mountPath: /etc/pamas/tls
              readOnly: true
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 1Gi
        - name: tls
          secret:
            secretName: pamas-tls
            optional: true
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            # One worker may hold all six partitions of 4 GiB, and compaction needs as much again.
            storage: 50Gi
