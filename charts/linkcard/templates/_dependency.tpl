{{/*
The Service and the one-pod StatefulSet of a bundled dependency. Takes a dict of:
  this       (list $ NAME)
  user       the user id of the official image
  ports      numbers by name
  data       where the volume is mounted
  scratch    other directories that the program writes to
  config     the text of /etc/NAME/config.yaml, if any
  container  the container's own fields, as YAML
*/}}
{{- define "linkcard.dependency" -}}
{{- $root := first .this }}
{{- $name := last .this }}
{{- $values := get $root.Values $name -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "linkcard.metadata" .this | nindent 2 }}
spec:
  selector:
    {{- include "linkcard.selectorLabels" .this | nindent 4 }}
  ports:
    {{- range $port, $number := .ports }}
    - { name: {{ $port }}, port: {{ $number }}, targetPort: {{ $port }} }
    {{- end }}
{{- if .config }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "linkcard.metadata" .this | nindent 2 }}
data:
  config.yaml: |
    {{- .config | nindent 4 }}
{{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "linkcard.metadata" .this | nindent 2 }}
spec:
  replicas: 1
  # With the default policy, an upgrade cannot replace a pod that a bad value keeps from starting.
  podManagementPolicy: Parallel
  serviceName: {{ include "linkcard.name" .this }}
  selector:
    matchLabels:
      {{- include "linkcard.selectorLabels" .this | nindent 6 }}
  template:
    metadata:
      # No version label, so that a new version of the chart does not restart the pod.
      labels:
        {{- include "linkcard.selectorLabels" .this | nindent 8 }}
      {{- with .config }}
      annotations:
        checksum/config: {{ sha256sum . | quote }}
      {{- end }}
    spec:
      {{- include "linkcard.podDefaults" (list $root .user) | nindent 6 }}
      {{- include "linkcard.placement" $values | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      containers:
        - name: {{ $name }}
          image: {{ $values.image | quote }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- include "linkcard.containerSecurity" $root | nindent 10 }}
          {{- .container | nindent 10 }}
          ports:
            {{- range $port, $number := .ports }}
            - { name: {{ $port }}, containerPort: {{ $number }} }
            {{- end }}
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          volumeMounts:
            {{- range $index, $path := .scratch }}
            - { name: scratch-{{ $index }}, mountPath: {{ $path }} }
            {{- end }}
            {{- if .config }}
            - { name: config, mountPath: /etc/{{ $name }}, readOnly: true }
            {{- end }}
            - { name: data, mountPath: {{ .data }} }
      volumes:
        {{- range $index, $path := .scratch }}
        - { name: scratch-{{ $index }}, emptyDir: {} }
        {{- end }}
        {{- if .config }}
        - { name: config, configMap: { name: {{ include "linkcard.name" .this }} } }
        {{- end }}
  # Kubernetes keeps this claim after an uninstall, and a new install takes it up again.
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.storage.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ $values.storage.size }}
{{- end }}

{{/* An environment variable with the container's memory limit in bytes. Takes the variable's name. */}}
{{- define "linkcard.memoryLimitEnv" -}}
- name: {{ . }}
  valueFrom:
    resourceFieldRef: { resource: limits.memory, divisor: '1' }
{{- end }}
