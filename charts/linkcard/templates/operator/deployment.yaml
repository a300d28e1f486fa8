{{- if .Values.autoscaling.enabled }}
{{- $this := list . "operator" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "linkcard.metadata" $this | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  # The operator of 0.1.0 takes no Lease, so it must stop before a newer one starts.
  strategy: { type: Recreate }
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      {{- include "linkcard.selectorLabels" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "linkcard.labels" $this | nindent 8 }}
      annotations:
        checksum/external-urls: {{ include "linkcard.externalUrls" . | sha256sum | quote }}
        {{- with .Values.operator.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "linkcard.podDefaults" (list . 1000) | nindent 6 }}
      {{- include "linkcard.placement" .Values.operator | nindent 6 }}
      serviceAccountName: {{ include "linkcard.name" $this }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "linkcard.selectorLabels" $this | nindent 14 }}
      containers:
        - name: operator
          {{- include "linkcard.container" . | nindent 10 }}
          args: [operator]
          env:
            {{- include "linkcard.brokerEnv" . | nindent 12 }}
            {{- include "linkcard.settingsEnv" (merge (dict "LINKCARD_OPERATOR_RELEASE" .Release.Name "LINKCARD_METRICS_PORT" 9464) .Values.operator.settings) | nindent 12 }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9464 }
          {{- include "linkcard.probes" . | nindent 10 }}
          resources:
            {{- toYaml .Values.operator.resources | nindent 12 }}
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- with .Values.operator.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: { sizeLimit: 64Mi } }
        {{- with .Values.operator.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
