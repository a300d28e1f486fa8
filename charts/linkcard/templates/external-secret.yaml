{{- with include "linkcard.externalUrls" . }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "linkcard.metadata" (list $ "external") | nindent 2 }}
data:
  {{- trim . | nindent 2 }}
{{- end }}
