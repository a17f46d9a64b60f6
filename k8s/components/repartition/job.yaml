apiVersion: batch/v1
kind: Job
metadata:
  name: pamas-repartition
spec:
  # It fails while workers are still leaving, and is safe to run again.
  backoffLimit: 4
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pamas-repartition
        app.kubernetes.io/part-of: pamas
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: repartition
          image: pamas
          args: [repartition, $(PAMAS_PARTITIONS)]
          envFrom:
            - configMapRef:
                name: pamas
            - secretRef:
                name: pamas-secrets
                optional: true
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
            limits:
              cpu: "2"
              memory: 2Gi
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
        - name: state
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                resources:
                  requests:
                    storage: 50Gi
        - name: tmp
          emptyDir:
            sizeLimit: 1Gi
        - name: tls
          secret:
            secretName: pamas-tls
            optional: true
