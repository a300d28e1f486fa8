{{/* The pods of some components of this release, as a list of peers. Takes (list $ (list "web" "fetcher")). */}}
{{- define "linkcard.peers" -}}
- podSelector:
    matchLabels:
      {{- include "linkcard.releaseLabels" (first .) | nindent 6 }}
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: {{ toJson (last .) }} }
{{- end }}

{{- define "linkcard.policyHead" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "linkcard.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "linkcard.selectorLabels" . | nindent 6 }}
{{- end }}

{{- define "linkcard.metricsIngress" -}}
- ports: [{ port: 9464 }]
  {{- if or .Values.networkPolicy.metricsFrom (not .Values.serviceMonitor.enabled) }}
  from:
    {{- include "linkcard.peers" (list . (list "operator")) | nindent 4 }}
    {{- with .Values.networkPolicy.metricsFrom }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- end }}
{{- end }}

{{/*
The egress rule for one dependency of the workers. Takes (list $ NAME PORT (list DEFAULT_EXTERNAL_PORTS)).
A policy cannot name a host, so an external one is allowed by port alone unless networkPolicy.workerEgress is set.
*/}}
{{- define "linkcard.dependencyEgress" -}}
{{- $ := first . }}
{{- $name := index . 1 }}
{{- $external := (get $.Values $name).external }}
{{- if include "linkcard.bundles" (list $ $name) -}}
- ports: [{ port: {{ index . 2 }} }]
  to:
    {{- include "linkcard.peers" (list $ (list $name)) | nindent 4 }}
{{- else if and (or $external.url $external.existingSecret) (not $.Values.networkPolicy.workerEgress) -}}
{{- $port := regexFind "^[a-z]+://[^/?#]*:[0-9]+([/?#]|$)" $external.url | regexFind ":[0-9]+[/?#]?$" | regexFind "[0-9]+" }}
{{- if and (not $port) (hasPrefix "http" $external.url) }}
{{- fail (printf "Set networkPolicy.workerEgress to where %s.external.url leads, or put the port in that URL. Opening ports 80 and 443 would let the fetcher into the cluster." $name) }}
{{- end -}}
- ports:
    {{- range ternary (last .) (list $port) (empty $port) }}
    - port: {{ . }}
    {{- end }}
{{- end }}
{{- end }}

{{- define "linkcard.workerEgress" -}}
# To any address: a cluster's name server may be a pod, a node-local cache or the cloud's.
- ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
{{ include "linkcard.dependencyEgress" (list . "rabbitmq" 5672 (list 5671 5672)) }}
{{ include "linkcard.dependencyEgress" (list . "jaeger" 4318 (list 4317 4318)) }}
{{- with .Values.networkPolicy.workerEgress }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "linkcard.internetEgress" -}}
{{- $ipv4 := list "0.0.0.0/8" "10.0.0.0/8" "100.64.0.0/10" "127.0.0.0/8" "169.254.0.0/16" "172.16.0.0/12" "192.0.0.0/24" "192.168.0.0/16" "198.18.0.0/15" "224.0.0.0/3" }}
{{- $ipv6 := list "fc00::/7" "fe80::/10" "ff00::/8" }}
{{- range .Values.networkPolicy.fetcherExcept }}
{{- if contains ":" . }}{{ $ipv6 = append $ipv6 . }}{{ else }}{{ $ipv4 = append $ipv4 . }}{{ end }}
{{- end -}}
- to:
    - ipBlock: { cidr: 0.0.0.0/0, except: {{ toJson $ipv4 }} }
    - ipBlock: { cidr: '::/0', except: {{ toJson $ipv6 }} }
{{- end }}
