# The demo's own objects. Sourced by k8s/demo.sh, which sets the variables.

metadata() {
  echo "{ name: $demo-$1, labels: { linkcard.example/demo: '$release' } }"
}

pod_labels() {
  echo "{ linkcard.example/demo-pod: $demo-$1 }"
}

# A pod that runs the same image as web. Takes its name and its restart policy.
pod_template() {
  cat <<EOF
  template:
    metadata: { labels: $(pod_labels "$1") }
    spec:
      restartPolicy: $2
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: $(get_web_field '{.spec.template.spec.securityContext}')
      imagePullSecrets: $(get_web_field '{.spec.template.spec.imagePullSecrets}')
      containers:
        - name: $1
          image: '$(get_web_field "{$container.image}")'
          imagePullPolicy: $(get_web_field "{$container.imagePullPolicy}")
          securityContext: $(get_web_field "{$container.securityContext}")
          resources: { requests: { cpu: 50m, memory: 96Mi }, limits: { memory: 384Mi } }
EOF
}

print_sites() {
  cat <<EOF
apiVersion: v1
kind: Service
metadata: $(metadata sites)
spec:
  selector: $(pod_labels sites)
  ports: [{ port: 8080 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: $(metadata sites)
spec:
  selector: { matchLabels: $(pod_labels sites) }
$(pod_template sites Always)
          args: [demo-sites]
          readinessProbe: { httpGet: { path: /readyz, port: 8080 }, periodSeconds: 2, timeoutSeconds: 10 }
EOF
}

# Policies are additive. If the fetchers have none yet, this one would deny all their other egress.
print_sites_policy() {
  cat <<EOF
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: $(metadata fetcher)
spec:
  podSelector: $(kubectl_target get deployment "$fetcher" -o 'jsonpath={.spec.selector}')
  policyTypes: [Egress]
  egress:
    - to: [{ podSelector: { matchLabels: $(pod_labels sites) } }]
      ports: [{ port: 8080 }]
EOF
}

print_load_job() {
  cat <<EOF
apiVersion: batch/v1
kind: Job
metadata: $(metadata load)
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 900
$(pod_template load Never)
          args: [demo-load, 'http://$web:$(kubectl_target get service "$web" -o 'jsonpath={.spec.ports[0].port}')', '$1']
          env: [$(get_web_field "{range $container.env[?(@.name==\"API_KEY\")]}{@},{end}")
            $(get_web_field "{$container.env[?(@.name==\"LINKCARD_API_KEYS\")]}")]
EOF
}
