apiVersion: v1
kind: Pod
metadata:
  {{- include "linkcard.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "linkcard.podDefaults" (list . 1000) | nindent 2 }}
  {{- include "linkcard.placement" (omit .Values.web "affinity") | nindent 2 }}
  automountServiceAccountToken: false
  restartPolicy: Never
  containers:
    - name: test
      {{- include "linkcard.scriptContainer" (list . "check-release.mjs") | nindent 6 }}
      env:
        - name: WEB_URL
          value: http://{{ include "linkcard.name" (list . "web") }}:{{ .Values.service.port }}
        {{- include "linkcard.apiKeysEnv" . | nindent 8 }}
