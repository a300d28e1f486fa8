{{- if .Values.serviceMonitor.enabled }}
# Apart from web's Service, so that neither an Ingress nor a load balancer leads to the metrics.
apiVersion: v1
kind: Service
metadata:
  {{- include "linkcard.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  # Of the release's pods, only those with a port of this name become targets.
  selector:
    {{- include "linkcard.releaseLabels" . | nindent 4 }}
  ports:
    - { name: metrics, port: 9464, targetPort: metrics }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "linkcard.metadata" (list . "metrics") | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "linkcard.selectorLabels" (list . "metrics") | nindent 6 }}
  podTargetLabels: [app.kubernetes.io/component]
  endpoints:
    - { port: metrics, interval: {{ .Values.serviceMonitor.interval }} }
{{- end }}
