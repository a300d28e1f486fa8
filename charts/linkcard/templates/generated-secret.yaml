{{- /*
A hook creates the passwords and the API key inside the cluster. So the rendered chart is always the same, and the
Secret is no part of the release: like the volumes that it unlocks, it outlives an uninstall.
*/}}
{{- define "linkcard.generatorMetadata" -}}
{{ include "linkcard.metadata" (list (first .) "generate-secret") }}
annotations:
  helm.sh/hook: pre-install,pre-upgrade
  helm.sh/hook-weight: {{ last . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- $name := include "linkcard.name" (list . "generate-secret") }}
{{- if or (not .Values.apiKeys.existingSecret) (include "linkcard.bundles" (list . "rabbitmq")) (include "linkcard.bundles" (list . "postgresql")) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "linkcard.generatorMetadata" (list . -2) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "linkcard.generatorMetadata" (list . -2) | nindent 2 }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "linkcard.generatorMetadata" (list . -1) | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }} }
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "linkcard.generatorMetadata" (list . 0) | nindent 2 }}
spec:
  backoffLimit: 4
  template:
    metadata:
      labels:
        {{- include "linkcard.labels" (list . "generate-secret") | nindent 8 }}
    spec:
      {{- include "linkcard.podDefaults" (list . 1000) | nindent 6 }}
      {{- include "linkcard.placement" (omit .Values.web "affinity") | nindent 6 }}
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      containers:
        - name: generate-secret
          {{- include "linkcard.scriptContainer" (list . "generate-secret.mjs") | nindent 10 }}
          env:
            - { name: SECRET_NAME, value: {{ include "linkcard.name" (list . "generated") }} }
            - { name: NODE_EXTRA_CA_CERTS, value: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt }
{{- end }}
