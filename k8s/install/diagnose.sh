# Finds the pods that cannot start. Sourced by k8s/install.sh, which sets $context and $namespace.

kubectl_command="kubectl --context $context --namespace $namespace"
kubectl_target() { kubectl --context "$context" --namespace "$namespace" --request-timeout 20s "$@"; }

# Prints one line for each of the release's pods: NAME|OWNER_KIND|STATE|REASON|MESSAGE.
list_pods() {
  # shellcheck disable=SC2016
  local template='{{range .items}}{{if not .metadata.deletionTimestamp}}{{$phase := .status.phase -}}
    {{.metadata.name}}|{{range .metadata.ownerReferences}}{{.kind}}{{end}}|
    {{- range .status.conditions}}{{if eq (print .reason) "Unschedulable"}}unschedulable||{{printf "%q" .message}}{{end}}{{end}}
    {{- range .status.containerStatuses}}
      {{- if or .ready (eq $phase "Succeeded")}}ready||
      {{- else if .state.terminated}}exited|{{.state.terminated.reason}}|{{printf "%q" (or .state.terminated.message "")}}
      {{- else if and .lastState.terminated (or (and .state.running (ne (print .restartCount) "1")) (eq (print .state.waiting.reason) "CrashLoopBackOff")) -}}
        exited|{{.lastState.terminated.reason}}|{{printf "%q" (or .lastState.terminated.message "")}}
      {{- else if .state.waiting}}waiting|{{.state.waiting.reason}}|{{printf "%q" (or .state.waiting.message "")}}
      {{- else}}running||{{end}}
    {{- end}}{{"\n"}}{{end}}{{end}}'
  kubectl_target get pods --output "go-template=$template" \
    --selector 'app.kubernetes.io/instance=linkcard,app.kubernetes.io/component!=test'
}

get_mount_error() {
  kubectl_target get events --field-selector "involvedObject.name=$1,reason=FailedMount" \
    --output 'jsonpath={range .items[*]}{.message}{"\n"}{end}' | tail -n 1
}

# Prints one line for each pod with a problem: NAME|CAUSE|DETAIL.
list_problems() {
  local pods pod state reason detail cause
  pods=$(list_pods) || return
  while IFS='|' read -r pod _ state reason detail; do
    detail=${detail#\"} && detail=${detail%\"}
    case $state/$reason/$detail in
      unschedulable/*PersistentVolumeClaim* | unschedulable/*'persistent volumes'*) cause=no_volume ;;
      unschedulable/*) cause=unschedulable ;;
      waiting/ErrImage* | waiting/ImagePullBackOff/* | waiting/InvalidImageName/*) cause=image ;;
      waiting/Create*seccomp*) cause=seccomp ;;
      waiting/Create*) cause=configuration ;;
      waiting/ContainerCreating/*) detail=$(get_mount_error "$pod") && cause=${detail:+configuration} ;;
      exited/OOMKilled/*) cause=memory ;;
      exited/*[Pp]'ermission denied'* | exited/*eacces* | exited/*'Operation not permitted'*) cause=permission ;;
      exited/*) cause=crash ;;
      # The services are not ready until the broker and the database are.
      running/*) if grep '|StatefulSet|' <<<"$pods" | grep -v "^$pod|" | grep -qv '|ready|'; then cause=''; else cause=not_ready; fi ;;
      *) cause='' ;;
    esac
    [ -z "$cause" ] || printf '%s|%s|%s\n' "$pod" "$cause" "$detail"
  done <<<"$pods"
}

# Reads the lines of list_problems, and prints each pod with its cause and remedy.
print_problems() {
  local pod cause detail summary remedy
  while IFS='|' read -r pod cause detail; do
    case $cause in
      no_volume)
        summary='Its volume claim is not bound.'
        remedy='Give the cluster a default storage class. On minikube: minikube addons enable storage-provisioner, then default-storageclass.'
        ;;
      unschedulable)
        summary='No node can run it.'
        remedy='Give the cluster at least 2 CPUs and 4 GiB, or correct the resources, nodeSelector or tolerations in the values.'
        ;;
      image)
        summary='Its image cannot be pulled.'
        remedy="Check the image's name and the node's access to the registry. After a rate limit, pull it with Docker and load it into the cluster."
        ;;
      seccomp)
        summary="Its node does not have the browser's seccomp profile."
        remedy="Run k8s/install-seccomp.sh $context, or pass --set browser.enabled=false to Helm."
        ;;
      configuration)
        summary='Its container cannot be created.'
        remedy="Create the Secret or ConfigMap that the values name, or see: $kubectl_command describe pod $pod"
        ;;
      memory)
        summary='It was killed for lack of memory.'
        remedy='Raise its resources.limits.memory in the values, or give the cluster more memory.'
        ;;
      permission)
        summary='It exits because it has no permission to access a file.'
        remedy="On minikube's additional nodes, only root can write to a volume. Use one node, or enable the csi-hostpath-driver addon and set storage.storageClass to csi-hostpath-sc."
        ;;
      crash)
        summary='It exits after it starts.'
        remedy="Correct the error in its log: $kubectl_command logs $pod --previous"
        ;;
      not_ready)
        summary='It runs, but does not become ready.'
        remedy="See: $kubectl_command logs $pod. If connections time out, the network plugin may be dropping them, as some versions of kind's do. Upgrade kind, or pass --set networkPolicy.enabled=false to Helm."
        ;;
      *) continue ;;
    esac
    printf '\nPod:    %s\nCause:  %s %b\nRemedy: %s\n' "$pod" "$summary" "${detail//\\\"/\"}" "$remedy"
  done
}
