# Two nodes: one has the example's lane, and the other is a spare. Name your image and brokers below, then:
#   kubectl create configmap deltaq --from-file=deploy/example
#   kubectl create secret generic deltaq --from-literal=DELTAQ_HTTP_TOKEN="$(openssl rand -hex 16)"
#   kubectl apply -f deploy/kubernetes/deltaq.yaml
apiVersion: v1
kind: Service
metadata:
  name: deltaq
  labels: &labels {app.kubernetes.io/name: deltaq}
spec:
  clusterIP: None
  # A node that has lost Kafka is the one whose metrics matter.
  publishNotReadyAddresses: true
  selector: *labels
  ports:
    - {name: http, port: 9480, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: deltaq
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: deltaq}
---
# A node is known by its host name and store path, so a restarted pod takes its old place at once.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: deltaq
  labels: &labels {app.kubernetes.io/name: deltaq}
spec:
  serviceName: deltaq
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # They would set DELTAQ_PORT and the like.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: deltaq
          image: registry.example.com/deltaq:0.2.0
          env:
            - {name: KAFKA_BROKERS, value: "kafka:9092"}
            - {name: DELTAQ_HTTP, value: "0.0.0.0:9480"}
            - {name: DELTAQ_LOG_FORMAT, value: json}
          envFrom:
            - secretRef: {name: deltaq}
          ports:
            - {name: http, containerPort: 9480}
          # /healthz does not depend on Kafka, so an outage there restarts no pod.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Twice the configuration's `memory`, which leaves room for commands run by `kubectl exec`.
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: configuration, mountPath: /etc/deltaq, readOnly: true}
            - {name: store, mountPath: /var/lib/deltaq}
            - {name: spool, mountPath: /tmp}
      volumes:
        - name: configuration
          configMap: {name: deltaq}
        - name: spool
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
