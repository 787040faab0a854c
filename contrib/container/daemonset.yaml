# Makes each node of a Kubernetes cluster profile itself. Put your own image in the two places.
apiVersion: v1
kind: Namespace
metadata:
  name: perfvet
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: perfvet
  namespace: perfvet
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: perfvet}
  template:
    metadata:
      labels: {app.kubernetes.io/name: perfvet}
      annotations: {kubectl.kubernetes.io/default-container: watch}
    spec:
      # The recorder reads each process's binaries through /proc.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: record
          image: registry.example/perfvet:0.3.0
          # About once an hour, and not on all nodes at once. For the settings of
          # /etc/default/perfvet-record, such as DURATION, add them under env.
          command: [bash, -c]
          args:
            - while true; do /usr/libexec/perfvet/perfvet-record; sleep $((3000 + RANDOM % 1200)); done
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          volumeMounts:
            - {name: data, subPath: spool, mountPath: /var/spool/perfvet}
            - {name: data, subPath: cache, mountPath: /var/cache/perfvet}
            - {name: data, subPath: record, mountPath: /var/lib/perfvet-record}
            - {name: data, subPath: record-tmp, mountPath: /var/tmp}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
        - name: watch
          image: registry.example/perfvet:0.3.0
          # A recording names the pod as its host. In a report, this label takes its place.
          args: [watch, --sink=json, --jobs=1, --label=host=$(NODE), --metrics-file=/metrics/perfvet.prom]
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          # It is root only to own the recorder's files.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          volumeMounts:
            - {name: data, subPath: spool, mountPath: /var/spool/perfvet, readOnly: true}
            - {name: data, subPath: cache, mountPath: /var/cache/perfvet, readOnly: true}
            - {name: data, subPath: watch, mountPath: /var/lib/perfvet}
            - {name: data, subPath: watch-tmp, mountPath: /var/tmp}
            - {name: metrics, mountPath: /metrics}
      volumes:
        - name: data
          emptyDir: {}
        - name: container-names
          hostPath: {path: /var/log/containers, type: Directory}
        # The folder of the node exporter's --collector.textfile.directory.
        - name: metrics
          hostPath: {path: /var/lib/prometheus/node-exporter, type: DirectoryOrCreate}
