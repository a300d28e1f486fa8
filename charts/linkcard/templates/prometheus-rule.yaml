{{- if .Values.prometheusRule.enabled }}
{{- if not .Values.serviceMonitor.enabled }}
{{- fail "prometheusRule.enabled needs serviceMonitor.enabled, because the rules select its targets." }}
{{- end }}
{{- $release := printf "namespace=%q,job=%q" .Release.Namespace (include "linkcard.name" (list . "metrics")) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "linkcard.metadata" (list . "alerts") | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: linkcard
      rules:
        {{- range list "web" "fetcher" "renderer" }}
        - alert: Linkcard{{ title . }}Down
          expr: absent(up{ {{- $release }},app_kubernetes_io_component="{{ . }}"} == 1)
          for: 5m
          labels: { severity: critical, namespace: {{ quote $.Release.Namespace }} }
          annotations: { summary: No {{ . }} pod responds. }
        {{- end }}
        - alert: LinkcardStoreUnavailable
          expr: >-
            count by (namespace, job) (up{ {{- $release }},app_kubernetes_io_component="web"} == 1)
            unless count by (namespace, job) (linkcard_backlog{ {{- $release }}})
          for: 5m
          labels: { severity: critical }
          annotations: { summary: No web pod can query the database. }
        - alert: LinkcardCardsStalled
          expr: >-
            max by (namespace, job) (linkcard_backlog{ {{- $release }},state=~"due|leased"}) > 0
            unless sum by (namespace, job) (rate(linkcard_cards_total{ {{- $release }}}[5m])) > 0
          for: 10m
          labels: { severity: critical }
          annotations: { summary: Cards are queued and none has finished. Check the broker and the workers. }
        - alert: LinkcardServerErrors
          expr: >-
            sum by (namespace, job) (rate(linkcard_requests_total{ {{- $release }},status=~"5.."}[5m]))
            / sum by (namespace, job) (rate(linkcard_requests_total{ {{- $release }}}[5m])) > 0.05
          for: 10m
          labels: { severity: warning }
          annotations: { summary: Over 5% of responses have a 5xx status. }
        - alert: LinkcardInternalErrors
          expr: >-
            sum by (namespace, job) (rate(linkcard_cards_total{ {{- $release }},outcome="internal_error"}[15m]))
            / sum by (namespace, job) (rate(linkcard_cards_total{ {{- $release }}}[15m])) > 0.01
          for: 10m
          labels: { severity: warning }
          annotations: { summary: 'Over 1% of cards fail with internal_error. List them with /v1/cards?error=internal_error.' }
        - alert: LinkcardRequestLatencyHigh
          expr: >-
            histogram_quantile(0.99, sum by (namespace, job, le) (rate(linkcard_request_duration_seconds_bucket{ {{- $release }}}[5m])))
            > {{ .Values.autoscaling.web.p99TargetSeconds }}
          for: 15m
          labels: { severity: warning }
          annotations: { summary: The p99 of requests that do not wait for a card is over its target. }
        {{- range $component, $stage := dict "fetcher" "fetch" "renderer" "render" }}
        - alert: Linkcard{{ title $stage }}QueueWaitHigh
          expr: >-
            histogram_quantile(0.99, sum by (namespace, job, le) (rate(linkcard_queue_wait_seconds_bucket{ {{- $release }},stage="{{ $stage }}",lane="live"}[5m])))
            > {{ (get $.Values.autoscaling $component).p99TargetSeconds }}
          for: 15m
          labels: { severity: warning }
          annotations: { summary: The p99 of the time that a live card waits for a {{ $component }} is over its target. }
        {{- end }}
        {{- if .Values.autoscaling.enabled }}
        - alert: LinkcardOperatorHasNoLeader
          expr: absent(linkcard_operator_leader{ {{- $release }}} == 1)
          for: 5m
          labels: { severity: warning, namespace: {{ quote .Release.Namespace }} }
          annotations: { summary: 'No operator pod holds the Lease, so nothing is scaled.' }
        - alert: LinkcardScalerBlocked
          expr: >-
            max by (namespace, job, scaler) (linkcard_scaler_reason{ {{- $release }},reason=~"SignalsMissing|ScaleFailed|TargetNotFound|HpaConflict|DuplicateScaler"})
          for: 10m
          labels: { severity: warning }
          annotations: { summary: 'The WorkerScaler {{ "{{ $labels.scaler }}" }} cannot scale. Its status has the cause.' }
        - alert: LinkcardScalerAtMaximum
          expr: max by (namespace, job, scaler) (linkcard_scaler_reason{ {{- $release }},reason="AtMaximum"})
          for: 15m
          labels: { severity: warning }
          annotations: { summary: 'The WorkerScaler {{ "{{ $labels.scaler }}" }} needs more than its maxReplicas.' }
        - alert: LinkcardPodsNotReady
          expr: >-
            max by (namespace, job, scaler) (linkcard_scaler_replicas{ {{- $release }},state="desired"})
            > max by (namespace, job, scaler) (linkcard_scaler_replicas{ {{- $release }},state="ready"})
          for: 10m
          labels: { severity: warning }
          annotations: { summary: 'Pods of {{ "{{ $labels.scaler }}" }} do not become ready. Check their events.' }
        {{- end }}
{{- end }}
