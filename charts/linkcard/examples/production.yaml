# A starting point for production: an external broker, database and collector, and two or more of each service.
# Replace the names and networks, create the Secrets, then: helm install linkcard ... --values production.yaml

image:
  repository: registry.example.com/linkcard

apiKeys:
  existingSecret: linkcard-api-keys

rabbitmq:
  external:
    existingSecret: linkcard-rabbitmq
postgresql:
  # Connect directly, or through a pooler in session mode: web uses LISTEN.
  external:
    existingSecret: linkcard-postgresql
jaeger:
  external:
    url: http://otel-collector.observability:4318

settings:
  OTEL_TRACES_SAMPLER: parentbased_traceidratio
  OTEL_TRACES_SAMPLER_ARG: 0.1

web:
  replicas: 2
  # The database's private certificate authority.
  extraVolumes:
    - { name: database-ca, configMap: { name: database-ca } }
  extraVolumeMounts:
    - { name: database-ca, mountPath: /etc/database-ca, readOnly: true }
  settings:
    PGSSLROOTCERT: /etc/database-ca/ca.crt
    LINKCARD_TRACE_URL: https://jaeger.example.com/trace/{traceId}
    LINKCARD_TRUSTED_PROXIES: 10.0.0.0/8
    LINKCARD_S3_URL: https://s3.example.com/linkcard-images
  # Holds LINKCARD_S3_ACCESS_KEY_ID and LINKCARD_S3_SECRET_ACCESS_KEY.
  settingsSecret: linkcard-s3
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 2176Mi }

fetcher:
  resources:
    requests: { cpu: 1, memory: 768Mi }
    limits: { memory: 1536Mi }

renderer:
  resources:
    requests: { cpu: 1, memory: 768Mi }
    limits: { memory: 3584Mi }

autoscaling:
  fetcher: { minReplicas: 2, maxReplicas: 10 }
  renderer: { minReplicas: 2, maxReplicas: 20 }

ingress:
  enabled: true
  host: cards.example.com
  className: traefik
  tlsSecret: linkcard-tls

serviceMonitor:
  enabled: true

networkPolicy:
  metricsFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
  workerEgress:
    - to: [{ ipBlock: { cidr: 10.20.0.0/24 } }]
      ports: [{ port: 5671 }]
    - to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: observability } } }]
      ports: [{ port: 4318 }]
