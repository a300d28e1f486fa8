{{- range $component := prepend (splitList " " (include "linkcard.workers" $)) "web" }}
{{- $this := list $ $component }}
{{- $values := get $.Values $component }}
{{- $isWeb := eq $component "web" }}
{{- $shutdownDelay := ternary $.Values.web.shutdownDelaySeconds 0 $isWeb }}
{{- /* A scale-down must not cut a request short, and the longest `wait` needs a drain of 45 s. */}}
{{- $drainSeconds := max $.Values.drainSeconds (ternary 45 0 (and $isWeb (not (empty (include "linkcard.autoscales" $this))))) }}
{{- $settings := dict "LINKCARD_METRICS_PORT" 9464 "LINKCARD_DRAIN_SECONDS" $drainSeconds }}
{{- if $isWeb }}
{{- $_ := set $settings "LINKCARD_SHUTDOWN_DELAY_SECONDS" $shutdownDelay }}
{{- if include "linkcard.bundles" (list $ "jaeger") }}
{{- $_ := set $settings "LINKCARD_TRACE_URL" "http://localhost:16686/trace/{traceId}" }}
{{- end }}
{{- if $.Values.ingress.enabled }}
{{- $_ := set $settings "LINKCARD_PUBLIC_URL" (include "linkcard.ingressUrl" $) }}
{{- end }}
{{- end }}
{{- if and (eq $component "fetcher") $.Values.browser.enabled (include "linkcard.autoscales" (list $ "browser")) (eq (int $.Values.autoscaling.browser.minReplicas) 0) }}
{{- $_ := set $settings "LINKCARD_BROWSER_START_SECONDS" 180 }}
{{- end }}
{{- range $layer := list $.Values.settings $values.settings }}
{{- range $name, $value := $layer }}
{{- $_ := set $settings $name $value }}
{{- end }}
{{- end }}
{{- if and (eq $component "renderer") (not (hasKey $settings "LINKCARD_TEMPLATE_PROCESSES")) }}
{{- include "linkcard.setTemplateLimits" (list $ $settings) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "linkcard.metadata" $this | nindent 2 }}
spec:
  {{- if not (include "linkcard.autoscales" $this) }}
  replicas: {{ $values.replicas }}
  {{- end }}
  revisionHistoryLimit: 3
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels:
      {{- include "linkcard.selectorLabels" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "linkcard.labels" $this | nindent 8 }}
      annotations:
        checksum/external-urls: {{ include "linkcard.externalUrls" $ | sha256sum | quote }}
        {{- if and (eq $component "fetcher") $.Values.hostHeaders.hosts }}
        checksum/host-headers: {{ toJson $.Values.hostHeaders.hosts | sha256sum | quote }}
        {{- end }}
        {{- with $values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "linkcard.podDefaults" (list $ $values.seccompProfile 1000) | nindent 6 }}
      {{- include "linkcard.placement" $values | nindent 6 }}
      automountServiceAccountToken: false
      # The drain, and time to flush the telemetry after it.
      terminationGracePeriodSeconds: {{ add $shutdownDelay $drainSeconds 10 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "linkcard.selectorLabels" $this | nindent 14 }}
      containers:
        - name: {{ $component }}
          {{- include "linkcard.componentContainer" $this | nindent 10 }}
          args: [{{ $component }}]
          env:
            {{- include "linkcard.brokerEnv" $ | nindent 12 }}
            {{- include "linkcard.tracingEnv" $ | nindent 12 }}
            {{- if $isWeb }}
            {{- include "linkcard.databaseEnv" $ | nindent 12 }}
            {{- include "linkcard.apiKeysEnv" $ | nindent 12 }}
            {{- end }}
            {{- if eq $component "fetcher" }}
            {{- include "linkcard.hostHeadersEnv" $ | nindent 12 }}
            {{- end }}
            {{- include "linkcard.settingsEnv" $settings | nindent 12 }}
          {{- with $values.settingsSecret }}
          envFrom:
            - secretRef: { name: {{ quote . }} }
          {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9464 }
          {{- include "linkcard.probes" $ | nindent 10 }}
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- with $values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: { sizeLimit: 512Mi } }
        {{- with $values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
# One pod at a time. A minimum would block the drain of a node while there is only one replica.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "linkcard.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "linkcard.selectorLabels" $this | nindent 6 }}
{{- end }}
