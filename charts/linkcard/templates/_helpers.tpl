{{/*
Templates that are about one component take (list $ "fetcher"). The others take the root context.
*/}}

{{/* Short enough for the longest suffix, and for the revision label of a StatefulSet's pods. */}}
{{- define "linkcard.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-linkcard" .Release.Name) (contains "linkcard" .Release.Name) | replace "." "-" -}}
{{- if gt (len $name) 40 -}}
{{- $name = printf "%s-%s" (trunc 33 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "linkcard.name" -}}
{{ include "linkcard.fullname" (first .) }}-{{ last . }}
{{- end }}

{{- define "linkcard.releaseLabels" -}}
app.kubernetes.io/name: linkcard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "linkcard.selectorLabels" -}}
{{ include "linkcard.releaseLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "linkcard.labels" -}}
{{- $ := first . -}}
{{ include "linkcard.selectorLabels" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "linkcard.metadata" -}}
name: {{ include "linkcard.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "linkcard.labels" . | nindent 2 }}
{{- end }}

{{/* Not empty when the chart itself runs this dependency. */}}
{{- define "linkcard.bundles" -}}
{{- $values := get (first .).Values (last .) -}}
{{- if and (dig "enabled" true $values) (not $values.external.url) (not $values.external.existingSecret) }}true{{ end -}}
{{- end }}

{{/* The workers that this release runs, separated by spaces. */}}
{{- define "linkcard.workers" -}}
fetcher{{ if .Values.browser.enabled }} browser{{ end }} renderer
{{- end }}

{{/* Not empty when the operator sets this component's replicas. */}}
{{- define "linkcard.autoscales" -}}
{{- $values := (first .).Values -}}
{{- if and $values.autoscaling.enabled (hasKey $values.autoscaling (last .)) (dig "autoscale" true (get $values (last .))) }}true{{ end -}}
{{- end }}

{{/* The pod fields that the restricted Pod Security level requires. Takes (list $ [SECCOMP_PROFILE] USER_ID). */}}
{{- define "linkcard.podDefaults" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  fsGroupChangePolicy: OnRootMismatch
  {{- with first (initial (rest .)) }}
  seccompProfile: { type: Localhost, localhostProfile: {{ quote . }} }
  {{- else }}
  seccompProfile: { type: RuntimeDefault }
  {{- end }}
{{- with (first .).Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes a component's values. */}}
{{- define "linkcard.placement" -}}
{{- range $field, $value := pick . "nodeSelector" "tolerations" "affinity" }}
{{- with $value }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "linkcard.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* The fields of any container that runs linkcard's image. Its user is 1000. */}}
{{- define "linkcard.container" -}}
{{ include "linkcard.componentContainer" (list . "") }}
{{- end }}

{{/* The same for one component. The browser has an image of its own. */}}
{{- define "linkcard.componentContainer" -}}
{{- $ := first . -}}
{{- $tag := $.Values.image.tag | default $.Chart.AppVersion -}}
{{- if eq (last .) "browser" }}{{ $tag = $.Values.browser.imageTag | default (printf "%s-browser" $tag) }}{{ end -}}
image: {{ printf "%s:%s" $.Values.image.repository $tag | quote }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
{{ include "linkcard.containerSecurity" $ }}
{{- end }}

{{/* For a container with a port named "http". /healthz checks no dependency, so an outage restarts no pod. */}}
{{- define "linkcard.probes" -}}
startupProbe:
  httpGet: { path: /healthz, port: http }
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 300
livenessProbe:
  httpGet: { path: /healthz, port: http }
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6
readinessProbe:
  httpGet: { path: /readyz, port: http }
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 3
{{- end }}

{{- define "linkcard.ingressUrl" -}}
{{ ternary "http" "https" (empty .Values.ingress.tlsSecret) }}://{{ .Values.ingress.host }}
{{- end }}

{{/* The external URLs that were given as values, as the data of a Secret. */}}
{{- define "linkcard.externalUrls" -}}
{{- range $dependency := list "rabbitmq" "postgresql" "jaeger" }}
{{- $external := (get $.Values $dependency).external }}
{{- if and $external.url $external.existingSecret }}
{{- fail (printf "Set %s.external.url or %s.external.existingSecret, not both." $dependency $dependency) }}
{{- end }}
{{- with $external.url }}
{{ $dependency }}-url: {{ b64enc . | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* A container that runs one script of the chart's files/ directory. Takes (list $ FILE). */}}
{{- define "linkcard.scriptContainer" -}}
{{ include "linkcard.container" (first .) }}
command:
  - node
  - --input-type=module
  - --eval
  - |
    {{- (first .).Files.Get (printf "files/%s" (last .)) | trim | nindent 4 }}
resources:
  requests: { cpu: 50m, memory: 64Mi }
  limits: { memory: 256Mi }
{{- end }}

{{/* A component's memory limit in MiB, or nothing if it has none. Takes its values. */}}
{{- define "linkcard.memoryLimitMib" -}}
{{- with dig "resources" "limits" "memory" "" . -}}
{{- $quantity := ternary (toString .) (toJson .) (kindIs "string" .) -}}
{{- $decimal := dict "" 1 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 -}}
{{- $binary := dict "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60 -}}
{{- $unit := get (merge $decimal $binary) (regexFind "[a-zA-Z]*$" $quantity) -}}
{{- divf (mulf (regexFind "^[0-9.]+" $quantity) $unit) 0x1p20 | int64 -}}
{{- end -}}
{{- end }}
