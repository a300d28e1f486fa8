#!/usr/bin/env bash
# Keep to what bash 3.2 has, which is the one on macOS.
set -euo pipefail

usage='Usage: k8s/demo.sh [--context NAME] [--namespace NAME] [--release NAME] [--clean]

Shows the operator at work: under a load from inside the cluster, the fetchers go from 1 to 3 and back.
Meanwhile the fetchers are made very small, so do not run it where people depend on them.
It restores their settings at the end, also on Ctrl-C.

  --context NAME    the kube context (default: the current one)
  --namespace NAME  where linkcard is installed (default: linkcard)
  --release NAME    its Helm release (default: linkcard)
  --clean           only restore what a killed run changed'

here=$(cd "$(dirname "$0")" && pwd)
context='' namespace=linkcard release=linkcard clean=''
container='.spec.template.spec.containers[0]'

fail() {
  echo "$1" >&2
  exit "${2:-1}"
}

while [ $# -gt 0 ]; do
  case $1 in
    --context=* | --namespace=* | --release=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    --context | --namespace | -n | --release)
      [ -n "${2:-}" ] || fail "$1 needs a name." 2
      case $1 in --context) context=$2 ;; --release) release=$2 ;; *) namespace=$2 ;; esac
      shift
      ;;
    --clean) clean=yes ;;
    --help | -h) echo "$usage" && exit ;;
    *) fail "Unknown argument: $1"$'\n\n'"$usage" 2 ;;
  esac
  shift
done

command -v kubectl >/dev/null || fail 'Install kubectl: https://kubernetes.io/docs/tasks/tools/'
[ -n "$context" ] || context=$(kubectl config current-context 2>/dev/null) || fail 'There is no current kube context.'

kubectl_target() { kubectl --context "$context" --namespace "$namespace" "$@"; }
kubectl_quiet() { kubectl_target "$@" >/dev/null; }
get_web_field() { kubectl_target get deployment "$web" -o "jsonpath=$1"; }
get_resource_name() {
  kubectl_target get "$1" -l "app.kubernetes.io/instance=$release,app.kubernetes.io/component=$2" -o 'jsonpath={.items[*].metadata.name}'
}

web=$(get_resource_name deployments web)
fetcher=$(get_resource_name deployments fetcher)
[ -n "$fetcher" ] || fail "There is no release \"$release\" in the namespace \"$namespace\". Install it with k8s/up.sh."
[ -n "$(get_resource_name deployments operator)" ] || fail 'The release has no operator. Set autoscaling.enabled to true.'
demo=${fetcher%-fetcher}-demo
# shellcheck source=k8s/demo/objects.sh
. "$here/demo/objects.sh"

# A JSON Patch that gives a field of one of the fetcher's objects the value that it has now.
build_restore_patch() {
  echo "[{\"op\":\"add\",\"path\":\"$2\",\"value\":$(kubectl_target get "$1" "$fetcher" -o "jsonpath={$3}")}]"
}

# Kept in the cluster, so that --clean finds it, and so that a second run cannot start.
save_state() {
  kubectl_quiet create configmap "$demo" \
    --from-literal "replicas=$(kubectl_target get deployment "$fetcher" -o 'jsonpath={.spec.replicas}')" \
    --from-literal "deployment=$(build_restore_patch deployment /spec/template/spec/containers/0/env "$container.env")" \
    --from-literal "workerscaler=$(build_restore_patch workerscaler /spec .spec)" \
    --from-literal "deployment-owners=$(build_restore_patch deployment /metadata/managedFields .metadata.managedFields)" \
    --from-literal "workerscaler-owners=$(build_restore_patch workerscaler /metadata/managedFields .metadata.managedFields)"
}

get_saved() { kubectl_target get configmap "$demo" -o "jsonpath={.data.$1}"; }

restore_state() {
  trap '' INT TERM HUP PIPE
  echo 'Putting everything back.' || true
  kubectl_quiet delete job "$demo-load" --ignore-not-found --cascade=foreground
  kubectl_quiet scale deployment "$fetcher" --replicas "$(get_saved replicas)"
  for kind in deployment workerscaler; do
    kubectl_quiet patch $kind "$fetcher" --type json --patch "$(get_saved $kind)"
    # Helm refuses to change a field that another field manager wrote last.
    kubectl_quiet patch $kind "$fetcher" --type json --patch "$(get_saved $kind-owners)"
  done
  kubectl_quiet delete deployment,service,networkpolicy -l "linkcard.example/demo=$release"
  kubectl_quiet delete configmap "$demo"
}

set_policy() { kubectl_quiet patch workerscaler "$fetcher" --type merge --patch "{\"spec\":{$1}}"; }

prepare_demo() {
  echo 'Starting the slow sites, and one small fetcher that may reach them.'
  print_sites | kubectl_quiet create -f -
  if [ -n "$(get_resource_name networkpolicies fetcher)" ]; then print_sites_policy | kubectl_quiet create -f -; fi
  address=$(kubectl_target get service "$demo-sites" -o 'jsonpath={.spec.clusterIP}')
  case $address in
    *:*) network=$address/128 origin="http://[$address]:8080" ;;
    *) network=$address/32 origin=http://$address:8080 ;;
  esac
  set_policy '"paused":true'
  kubectl_quiet scale deployment "$fetcher" --replicas 1
  # The long stall time prevents preemption of the slow pages, which would empty the queue.
  kubectl_quiet set env deployment "$fetcher" "LINKCARD_ALLOW_NETWORKS=$network" LINKCARD_MAX_SOCKETS=4 \
    LINKCARD_STALL_SECONDS=120 LINKCARD_FETCH_WAIT_SECONDS=25 LINKCARD_PAGE_TIMEOUT_SECONDS=20 LINKCARD_HOST_CONCURRENCY=64
  for deployment in "$demo-sites" "$fetcher"; do kubectl_quiet rollout status deployment "$deployment" --timeout 10m; done
  set_policy '"paused":false,"minReplicas":1,"maxReplicas":3,"p99TargetSeconds":2,"drainSeconds":60,"shrinkDelaySeconds":10'
}

# Prints the scaler's status as it changes, and the load's own lines, until the Job ends.
watch_scaler() {
  local row='%5s  %8s  %5s  %5s  %7s  %s\n' shown='' scaled='' lines=0 ended='' log
  local fields='{.status.replicas}|{.status.readyReplicas}|{.status.depth}|{.status.p99}|{.status.reason}'
  scaled=$(kubectl_target get workerscaler "$fetcher" -o 'jsonpath={.status.lastScale.time}')
  SECONDS=0
  # shellcheck disable=SC2059
  printf "$row" TIME FETCHERS READY DEPTH P99 REASON
  while [ -z "$ended" ]; do
    sleep 2
    ended=$(kubectl_target get job "$demo-load" -o 'jsonpath={.status.succeeded}{.status.failed}')
    status=$(kubectl_target get workerscaler "$fetcher" -o "jsonpath=$fields|{.status.lastScale['time','from','to','message']}")
    IFS='|' read -r replicas ready depth p99 reason scale <<<"$status"
    read -r time from to why <<<"$scale"
    [ "$time" = "$scaled" ] || echo "       Operator: from $from to $to. $why"
    # shellcheck disable=SC2059
    [ "$status" = "$shown" ] || printf "$row" "${SECONDS}s" "$replicas" "$ready" "$depth" "$p99" "$reason"
    shown=$status scaled=$time
    if log=$(kubectl_target logs "job/$demo-load" 2>/dev/null) && [ -n "$log" ]; then
      echo "$log" | tail -n +$((lines + 1)) | sed 's/^/       Load: /'
      lines=$(echo "$log" | wc -l)
    fi
  done
}

if [ -n "$(kubectl_target get configmap "$demo" --ignore-not-found -o name)" ]; then
  [ -n "$clean" ] || fail 'A demo is running, or was killed. To put back what it changed: k8s/demo.sh --clean'
  restore_state
  exit
fi
[ -z "$clean" ] || { echo 'There is nothing to put back.' && exit; }
if [ "$(kubectl_target get workerscaler "$fetcher" -o 'jsonpath={.status.reason}')" = HpaConflict ]; then
  fail 'A HorizontalPodAutoscaler scales the fetcher, so the operator leaves it alone.'
fi

echo "Running the demo in the context \"$context\", namespace \"$namespace\"."
save_state
trap restore_state EXIT
trap 'exit 130' INT TERM HUP PIPE
prepare_demo
print_load_job "$origin" | kubectl_quiet create -f -
watch_scaler
[ -n "$(kubectl_target get job "$demo-load" -o 'jsonpath={.status.succeeded}')" ] || fail 'The load Job failed.'
