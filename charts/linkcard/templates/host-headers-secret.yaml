{{- with .Values.hostHeaders.hosts }}
{{- if $.Values.hostHeaders.existingSecret }}
{{- fail "Set hostHeaders.hosts or hostHeaders.existingSecret, not both." }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "linkcard.metadata" (list $ "host-headers") | nindent 2 }}
data:
  {{ quote $.Values.hostHeaders.existingSecretKey }}: {{ toJson . | b64enc | quote }}
{{- end }}
