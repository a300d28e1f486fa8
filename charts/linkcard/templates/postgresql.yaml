{{- /*
From version 18 on, this is the image's default. Older images default to .../data, which they declare as a volume of
its own, so it would not be on the claim.
*/}}
{{- define "linkcard.postgresqlDataDirectory" -}}
{{- $tag := regexReplaceAll "^.*:" (.Values.postgresql.image | splitList "@" | first) "" -}}
{{- $major := regexFind "^(pg)?[0-9]{2}([^0-9]|$)" $tag | regexFind "[0-9]+" | atoi -}}
/var/lib/postgresql/{{ max 18 $major }}/docker
{{- end }}

{{- define "linkcard.postgresqlContainer" -}}
env:
  - { name: PGDATA, value: {{ include "linkcard.postgresqlDataDirectory" . }} }
  - { name: POSTGRES_USER, value: linkcard }
  - { name: POSTGRES_DB, value: linkcard }
  {{- include "linkcard.generatedEnv" (list . "POSTGRES_PASSWORD" "postgresql-password") | nindent 2 }}
# Over TCP, because the server that sets up a new database listens on the socket file alone.
startupProbe:
  tcpSocket: { port: postgresql }
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 300
readinessProbe:
  tcpSocket: { port: postgresql }
  periodSeconds: 10
  timeoutSeconds: 5
{{- end }}

{{- if include "linkcard.bundles" (list . "postgresql") }}
{{ include "linkcard.dependency" (dict
  "this" (list . "postgresql")
  "user" 999
  "ports" (dict "postgresql" 5432)
  "data" "/var/lib/postgresql"
  "scratch" (list "/var/run/postgresql" "/tmp")
  "container" (include "linkcard.postgresqlContainer" .)
) }}
{{- end }}
