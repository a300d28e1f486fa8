{{/* The variable NAME, from the generated Secret. Takes (list $ NAME KEY). */}}
{{- define "linkcard.generatedEnv" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef: { name: {{ include "linkcard.name" (list (first .) "generated") }}, key: {{ index . 2 }} }
{{- end }}

{{/* The variable NAME, holding the URL of an external dependency. Takes (list $ NAME DEPENDENCY). */}}
{{- define "linkcard.externalEnv" -}}
{{- $ := first . -}}
{{- $external := (get $.Values (last .)).external -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef:
      {{- if $external.existingSecret }}
      name: {{ $external.existingSecret | quote }}
      key: {{ $external.existingSecretKey | quote }}
      {{- else }}
      name: {{ include "linkcard.name" (list $ "external") }}
      key: {{ last . }}-url
      {{- end }}
{{- end }}

{{- define "linkcard.brokerEnv" -}}
{{- if include "linkcard.bundles" (list . "rabbitmq") -}}
{{ include "linkcard.generatedEnv" (list . "RABBITMQ_PASSWORD" "rabbitmq-password") }}
- name: LINKCARD_AMQP_URL
  value: amqp://linkcard:$(RABBITMQ_PASSWORD)@{{ include "linkcard.name" (list . "rabbitmq") }}:5672
{{- else -}}
{{ include "linkcard.externalEnv" (list . "LINKCARD_AMQP_URL" "rabbitmq") }}
{{- end }}
{{- end }}

{{- define "linkcard.databaseEnv" -}}
{{- if include "linkcard.bundles" (list . "postgresql") -}}
{{ include "linkcard.generatedEnv" (list . "POSTGRESQL_PASSWORD" "postgresql-password") }}
- name: LINKCARD_DATABASE_URL
  value: postgresql://linkcard:$(POSTGRESQL_PASSWORD)@{{ include "linkcard.name" (list . "postgresql") }}:5432/linkcard
{{- else -}}
{{ include "linkcard.externalEnv" (list . "LINKCARD_DATABASE_URL" "postgresql") }}
{{- end }}
{{- end }}

{{- define "linkcard.tracingEnv" -}}
{{- if include "linkcard.bundles" (list . "jaeger") -}}
- name: OTEL_EXPORTER_OTLP_TRACES_ENDPOINT
  value: http://{{ include "linkcard.name" (list . "jaeger") }}:4318/v1/traces
{{- else if or .Values.jaeger.external.url .Values.jaeger.external.existingSecret -}}
{{ include "linkcard.externalEnv" (list . "OTEL_EXPORTER_OTLP_ENDPOINT" "jaeger") }}
{{- end }}
{{- end }}

{{- define "linkcard.apiKeysEnv" -}}
{{- with .Values.apiKeys.existingSecret -}}
- name: LINKCARD_API_KEYS
  valueFrom:
    secretKeyRef: { name: {{ quote . }}, key: {{ quote $.Values.apiKeys.existingSecretKey }} }
{{- else -}}
{{ include "linkcard.generatedEnv" (list . "API_KEY" "api-key") }}
- name: LINKCARD_API_KEYS
  value: default:$(API_KEY)
{{- end }}
{{- end }}

{{- define "linkcard.hostHeadersEnv" -}}
{{- $values := .Values.hostHeaders -}}
{{- if or $values.hosts $values.existingSecret -}}
- name: LINKCARD_HOST_HEADERS
  valueFrom:
    secretKeyRef:
      name: {{ $values.existingSecret | default (include "linkcard.name" (list . "host-headers")) | quote }}
      key: {{ quote $values.existingSecretKey }}
{{- end }}
{{- end }}

{{/*
Adds to SETTINGS the template limits that fit in the renderer's memory limit, beside 512 MiB for the worker and two
decoder processes. At the limit, Kubernetes kills every process of the container. Takes (list $ SETTINGS).
LINKCARD_TEMPLATE_PROCESSES = N allows 2N + 1 processes: N for fast templates, N for slow ones and one for those over a
limit. N is at least 2, so LINKCARD_TEMPLATE_BYTES is lowered if 5 do not fit. N stays unset if its default maximum fits.
*/}}
{{- define "linkcard.setTemplateLimits" -}}
{{- $settings := last . -}}
{{- with include "linkcard.memoryLimitMib" (first .).Values.renderer -}}
{{- $decoderMib := div (int64 ($settings.LINKCARD_DECODE_BYTES | default 536870912)) 1048576 -}}
{{- $processMib := div (int64 ($settings.LINKCARD_TEMPLATE_BYTES | default 402653184)) 1048576 | max 128 -}}
{{- $availableMib := sub . (add 512 (mul 2 $decoderMib)) -}}
{{- $count := div (sub (div $availableMib $processMib) 1) 2 -}}
{{- if lt $count 5 -}}
{{- $_ := set $settings "LINKCARD_TEMPLATE_PROCESSES" (max 2 $count) -}}
{{- end -}}
{{- if and (lt $count 2) (not (hasKey $settings "LINKCARD_TEMPLATE_BYTES")) -}}
{{- $_ := set $settings "LINKCARD_TEMPLATE_BYTES" (div $availableMib 5 | max 128 | mul 1048576) -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/*
A map of settings, as variables. Helm reads numbers as floats, which only toJson prints in full.
Kubernetes expands $(NAME) in a value, unless the $ is doubled.
*/}}
{{- define "linkcard.settingsEnv" -}}
{{- range $name, $value := . }}
{{- if not (kindIs "invalid" $value) }}
- name: {{ $name }}
  value: {{ ternary (toString $value) (toJson $value) (kindIs "string" $value) | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- end }}
