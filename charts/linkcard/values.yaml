# The defaults fit a laptop's 2 CPUs and 4 GiB. examples/production.yaml shows a larger set-up.

image:
  # k8s/up.sh builds this image and loads it into kind or minikube. A published chart names the published image.
  repository: linkcard
  # Empty means the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
# Names of Secrets, for all images.
imagePullSecrets: []

# Any LINKCARD_ or OTEL_ setting, for web and the workers alike. For example:
#   LINKCARD_LANGUAGE: de
# Each service also has `settings` of its own, which take precedence, and `settingsSecret`: the name of a Secret whose keys are
# settings. Use it for credentials.
settings: {}

# By default, one key is generated. To bring your own, name a Secret that holds `name:key` pairs, comma-separated.
apiKeys:
  existingSecret: ''
  existingSecretKey: api-keys

# Request headers for private sites: LINKCARD_HOST_HEADERS in docs/fetching.md. Only the fetcher gets them.
hostHeaders:
  # The entries by host name, which the chart stores in a Secret.
  hosts: {}
  # Or a Secret of your own that holds them as JSON.
  existingSecret: ''
  existingSecretKey: host-headers

# How long a terminating pod may take to finish its in-flight work.
drainSeconds: 25

web:
  # With true, the operator sets the replicas by autoscaling.web, and `replicas` is ignored.
  autoscale: false
  replicas: 1
  # How long a terminating pod keeps serving while Services and Ingresses remove its endpoint.
  shutdownDelaySeconds: 5
  settings: {}
  settingsSecret: ''
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    # 512Mi for web, and LINKCARD_TEMPLATE_BYTES (384Mi) for each of the 3 processes that check uploads.
    limits: { memory: 1664Mi }
  # For files that a setting names, such as a font or a certificate.
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

fetcher:
  # Used only while autoscaling is off.
  replicas: 1
  settings: {}
  settingsSecret: ''
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 1Gi }
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Loads pages that need JavaScript, and takes screenshots. See docs/browser.md.
browser:
  # Off by default, because its pod starts only on a node that has the seccomp profile. k8s/up.sh installs that.
  enabled: false
  # A tag of image.repository. Empty means the other pods' tag, followed by -browser.
  imageTag: ''
  # A path under the kubelet's seccomp directory, where k8s/linkcard-browser.json must be. Empty means RuntimeDefault,
  # under which Chromium's sandbox cannot start.
  seccompProfile: linkcard-browser.json
  # The operator sets the replicas, by autoscaling.browser. With false, `replicas` applies.
  autoscale: true
  replicas: 1
  settings: { LINKCARD_BROWSER_CONCURRENCY: 2 }
  settingsSecret: ''
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    # LINKCARD_BROWSER_MEMORY_BYTES for each open page, and the worker itself.
    limits: { memory: 2Gi }
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

renderer:
  # Used only while autoscaling is off.
  replicas: 1
  settings: {}
  settingsSecret: ''
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    # 512Mi for the worker, 512Mi for each of 2 decoder processes, and 384Mi for each of 5 template processes. The chart
    # fits the template processes to this limit. See docs/deployment.md#the-renderers-memory.
    limits: { memory: 3584Mi }
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The chart runs RabbitMQ, PostgreSQL and Jaeger as one pod each. To use an external one, set `external.url`, or name
# a Secret that holds the URL. The pod is then left out.
rabbitmq:
  external:
    url: ''
    existingSecret: ''
    existingSecretKey: url
  image: docker.io/library/rabbitmq:4.2.5
  # An empty storageClass means the cluster's default.
  storage: { size: 2Gi, storageClass: '' }
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 768Mi }
  nodeSelector: {}
  tolerations: []
  affinity: {}

postgresql:
  external:
    url: ''
    existingSecret: ''
    existingSecretKey: url
  image: docker.io/library/postgres:18.3-trixie
  storage: { size: 8Gi, storageClass: '' }
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 512Mi }
  nodeSelector: {}
  tolerations: []
  affinity: {}

jaeger:
  # With false and no external collector, no traces are made.
  enabled: true
  # Any collector that takes OTLP over HTTP.
  external:
    url: ''
    existingSecret: ''
    existingSecretKey: url
  image: docker.io/jaegertracing/jaeger:2.11.0
  retentionHours: 48
  storage: { size: 4Gi, storageClass: '' }
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    # Badger's tables and cache take up to 576Mi. Jaeger rejects spans at three quarters of the limit.
    limits: { memory: 1536Mi }
  nodeSelector: {}
  tolerations: []
  affinity: {}

service:
  type: ClusterIP
  port: 8080
  annotations: {}

ingress:
  enabled: false
  host: ''
  className: ''
  tlsSecret: ''
  annotations: {}

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}

# Alert rules for the ServiceMonitor's targets. See docs/observability.md.
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap that holds files/dashboard.json, with the label that Grafana's dashboard sidecar selects.
grafanaDashboard:
  enabled: false
  labels: { grafana_dashboard: '1' }

networkPolicy:
  enabled: true
  # Peers that may read the metrics port, beside the operator. With a ServiceMonitor and no peers here, any pod may.
  metricsFrom: []
  # Networks that the fetcher and the browser may not reach, beside the private ones. List your cluster's, if they are public.
  fetcherExcept: []
  # More egress rules for the fetcher and the browser, such as the networks in LINKCARD_ALLOW_NETWORKS.
  fetcherEgress: []
  # Egress rules that lead the workers to an external broker or collector.
  workerEgress: []

# The operator sets the replicas of each stage. See docs/scaling.md.
autoscaling:
  enabled: true
  # Used only with web.autoscale.
  web:
    minReplicas: 1
    maxReplicas: 4
    # The p99 of the requests that do not wait for a card.
    p99TargetSeconds: 0.25
    shrinkDelaySeconds: 300
    paused: false
  fetcher:
    minReplicas: 1
    maxReplicas: 4
    # The p99 of the time that a live card waits for a worker.
    p99TargetSeconds: 1
    # The target time to drain a backlog.
    drainSeconds: 60
    # How long the load must stay low before pods are removed.
    shrinkDelaySeconds: 60
    paused: false
  browser:
    # With 0, no pod runs until a page needs the browser.
    minReplicas: 0
    maxReplicas: 3
    p99TargetSeconds: 2
    drainSeconds: 60
    shrinkDelaySeconds: 60
    paused: false
  renderer:
    minReplicas: 1
    maxReplicas: 3
    p99TargetSeconds: 1
    drainSeconds: 60
    shrinkDelaySeconds: 60
    paused: false

operator:
  # One is the leader. Another takes over when it stops.
  replicas: 2
  settings: {}
  resources:
    requests: { cpu: 50m, memory: 160Mi }
    limits: { memory: 384Mi }
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
