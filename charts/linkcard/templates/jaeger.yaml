{{- define "linkcard.jaegerConfig" -}}
{{- $limitMib := include "linkcard.memoryLimitMib" .Values.jaeger -}}
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [{{ if $limitMib }}memory_limiter, {{ end }}batch]
      exporters: [jaeger_storage_exporter]
receivers:
  otlp:
    protocols:
      http:
        endpoint: 0.0.0.0:4318
processors:
  batch: {}
  {{- with $limitMib }}
  # Rejects spans while the heap is above limit_mib minus spike_limit_mib.
  memory_limiter:
    check_interval: 1s
    limit_mib: {{ div (mul . 85) 100 }}
    spike_limit_mib: {{ div . 10 }}
  {{- end }}
exporters:
  jaeger_storage_exporter:
    trace_storage: volume
extensions:
  jaeger_query:
    # Otherwise Jaeger sends its own traces to port 4317, and logs each refused connection.
    enable_tracing: false
    storage:
      traces: volume
    http:
      endpoint: 0.0.0.0:16686
  jaeger_storage:
    backends:
      volume:
        badger:
          ephemeral: false
          directories:
            keys: /var/lib/jaeger/keys
            values: /var/lib/jaeger/values
          ttl:
            spans: {{ int .Values.jaeger.retentionHours }}h
{{- end }}

{{- define "linkcard.jaegerContainer" -}}
args: [--config, /etc/jaeger/config.yaml]
env:
  # Jaeger's storage has a tracer too.
  - { name: OTEL_TRACES_SAMPLER, value: always_off }
  {{- with include "linkcard.memoryLimitMib" .Values.jaeger }}
  # A soft limit that excludes Badger's memory-mapped files, so it must be well below the container's.
  - { name: GOMEMLIMIT, value: {{ div (mul . 2) 3 }}MiB }
  {{- end }}
startupProbe:
  httpGet: { path: /, port: ui }
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 300
readinessProbe:
  tcpSocket: { port: otlp-http }
  periodSeconds: 10
  timeoutSeconds: 5
{{- end }}

{{- if include "linkcard.bundles" (list . "jaeger") }}
{{ include "linkcard.dependency" (dict
  "this" (list . "jaeger")
  "user" 10001
  "ports" (dict "otlp-http" 4318 "ui" 16686)
  "data" "/var/lib/jaeger"
  "scratch" (list "/tmp")
  "config" (include "linkcard.jaegerConfig" .)
  "container" (include "linkcard.jaegerContainer" .)
) }}
{{- end }}
