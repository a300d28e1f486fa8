{{- range $component := prepend (splitList " " (include "linkcard.workers" .)) "web" }}
{{- if include "linkcard.autoscales" (list $ $component) }}
{{- $stage := get (dict "web" "web" "fetcher" "fetch" "browser" "browse" "renderer" "render") $component }}
{{- $policy := get $.Values.autoscaling $component }}
{{- if gt (int $policy.minReplicas) (int $policy.maxReplicas) }}
{{- fail (printf "autoscaling.%s.minReplicas must not be above its maxReplicas." $component) }}
{{- end }}
{{- if and (eq (int $policy.minReplicas) 0) (ne $component "browser") }}
{{- fail (printf "autoscaling.%s.minReplicas must be at least 1. Only the browser can scale to zero." $component) }}
{{- end }}
---
apiVersion: linkcard.example/v1alpha1
kind: WorkerScaler
metadata:
  {{- include "linkcard.metadata" (list $ $component) | nindent 2 }}
spec:
  deployment: {{ include "linkcard.name" (list $ $component) }}
  stage: {{ $stage }}
  {{- omit $policy "paused" | toYaml | nindent 2 }}
  {{- /* Left out when false, so that an upgrade does not undo a pause made with kubectl. */}}
  {{- if $policy.paused }}
  paused: true
  {{- end }}
{{- end }}
{{- end }}
