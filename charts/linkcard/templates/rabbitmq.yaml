{{- define "linkcard.rabbitmqContainer" -}}
env:
  - { name: RABBITMQ_DEFAULT_USER, value: linkcard }
  {{- include "linkcard.generatedEnv" (list . "RABBITMQ_DEFAULT_PASS" "rabbitmq-password") | nindent 2 }}
  # The data directory is named after the node. This name is stable and needs no DNS.
  - { name: RABBITMQ_NODENAME, value: rabbit@localhost }
  # Erlang sizes a table by the limit on open files, which some runtimes set to a billion.
  - { name: ERL_MAX_PORTS, value: '65536' }
  # Otherwise the memory alarm uses the node's memory, and the pod is OOM-killed before it triggers.
  {{- include "linkcard.memoryLimitEnv" "MEMORY_LIMIT" | nindent 2 }}
  # The +sbwt flags keep idle schedulers from spinning on a CPU that other pods share.
  - name: RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS
    value: +sbwt none +sbwtdcpu none +sbwtdio none -rabbit total_memory_available_override_value $(MEMORY_LIMIT)
# The port opens last in the boot. A command-line probe would start a second Erlang each time.
startupProbe:
  tcpSocket: { port: amqp }
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 300
readinessProbe:
  tcpSocket: { port: amqp }
  periodSeconds: 10
  timeoutSeconds: 5
{{- end }}

{{- /* The Erlang cookie, in /var/lib/rabbitmq, stays off the volume: fsGroup would widen its mode, which Erlang refuses. */}}
{{- if include "linkcard.bundles" (list . "rabbitmq") }}
{{ include "linkcard.dependency" (dict
  "this" (list . "rabbitmq")
  "user" 999
  "ports" (dict "amqp" 5672)
  "data" "/var/lib/rabbitmq/mnesia"
  "scratch" (list "/var/lib/rabbitmq" "/var/log/rabbitmq" "/tmp")
  "container" (include "linkcard.rabbitmqContainer" .)
) }}
{{- end }}
