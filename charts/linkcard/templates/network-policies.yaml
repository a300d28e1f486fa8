{{- if .Values.networkPolicy.enabled }}
{{ include "linkcard.policyHead" (list . "web") }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 8080 }]
    {{- include "linkcard.metricsIngress" . | nindent 4 }}
{{- $workers := splitList " " (include "linkcard.workers" .) }}
{{- range $worker := $workers }}
---
{{ include "linkcard.policyHead" (list $ $worker) }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- include "linkcard.metricsIngress" $ | nindent 4 }}
  egress:
    {{- include "linkcard.workerEgress" $ | nindent 4 }}
    {{- if ne $worker "renderer" }}
    {{- include "linkcard.internetEgress" $ | nindent 4 }}
    {{- with $.Values.networkPolicy.fetcherEgress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- range $name, $ingress := dict
  "postgresql" (dict "port" 5432 "from" (list "web"))
  "rabbitmq" (dict "port" 5672 "from" (concat (list "web") $workers (list "operator")))
  "jaeger" (dict "port" 4318 "from" (prepend $workers "web"))
}}
{{- if include "linkcard.bundles" (list $ $name) }}
---
{{ include "linkcard.policyHead" (list $ $name) }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: {{ $ingress.port }} }]
      from:
        {{- include "linkcard.peers" (list $ $ingress.from) | nindent 8 }}
{{- end }}
{{- end }}
{{- end }}
