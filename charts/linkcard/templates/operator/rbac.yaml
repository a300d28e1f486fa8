{{- if .Values.autoscaling.enabled }}
{{- $this := list . "operator" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "linkcard.metadata" $this | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "linkcard.metadata" $this | nindent 2 }}
rules:
  - { apiGroups: [linkcard.example], resources: [workerscalers], verbs: [list, watch] }
  - { apiGroups: [linkcard.example], resources: [workerscalers/status], verbs: [patch] }
  - { apiGroups: [''], resources: [pods], verbs: [list, watch] }
  - { apiGroups: [''], resources: [events], verbs: [create] }
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch] }
  - { apiGroups: [apps], resources: [deployments], verbs: [list, watch] }
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames:
      {{- range splitList " " (include "linkcard.workers" .) }}
      - {{ include "linkcard.name" (list $ .) }}
      {{- end }}
      {{- if .Values.web.autoscale }}
      - {{ include "linkcard.name" (list . "web") }}
      {{- end }}
    verbs: [update]
  # RBAC cannot restrict `create` to a name.
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ printf "%s-operator-leader" .Release.Name | quote }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "linkcard.metadata" $this | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "linkcard.name" $this }} }
subjects:
  - { kind: ServiceAccount, name: {{ include "linkcard.name" $this }}, namespace: {{ quote .Release.Namespace }} }
{{- end }}
