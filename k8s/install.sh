#!/usr/bin/env bash
# Usage: install.sh CONTEXT NAMESPACE [arguments for helm]
# Applies the CRD, installs or upgrades the release, and waits for it. Exits early if a pod cannot start.
# Keep to what bash 3.2 has, which is the one on macOS.
set -euo pipefail

context=${1:?Usage: install.sh CONTEXT NAMESPACE [arguments for helm]}
namespace=${2:?Usage: install.sh CONTEXT NAMESPACE [arguments for helm]}
shift 2
here=$(cd "$(dirname "$0")" && pwd)
chart=$here/../charts/linkcard
# How long a pod's error must persist. A slow pull or a new volume causes the same errors briefly.
stuck_seconds=${STUCK_SECONDS:-60}
# shellcheck source=k8s/install/diagnose.sh
. "$here/install/diagnose.sh"

case $stuck_seconds in
  *[!0-9]* | 0?*) echo "STUCK_SECONDS must be a whole number, not \"$stuck_seconds\"." >&2 && exit 2 ;;
esac

# Helm never upgrades a CRD, and owns the fields of one that it installed.
kubectl --context "$context" apply --server-side --force-conflicts --filename "$chart/crds"
kubectl --context "$context" wait --for condition=Established --filename "$chart/crds" >/dev/null

previous_pods=$(list_pods | cut -d'|' -f1)
helm upgrade --install linkcard "$chart" --kube-context "$context" --namespace "$namespace" --create-namespace \
  --reset-then-reuse-values --wait --timeout 10m "$@" &
helm_pid=$!
# After SIGTERM, Helm marks the release as failed, so that the next upgrade can start.
trap 'kill "$helm_pid" 2>/dev/null && wait "$helm_pid" || true' EXIT
trap 'exit 130' INT TERM HUP

# Lines of POD|CAUSE|SECONDS, with the time when each was first seen.
history=''

# Sets `stuck` to the problems that have persisted for their timeout.
update_stuck_problems() {
  local problems pod cause detail since timeout next_history=''
  stuck=''
  problems=$(list_problems) || return 0
  while IFS='|' read -r pod cause detail; do
    [ -n "$pod" ] || continue
    since=$(awk -F'|' -v pod="$pod" -v cause="$cause" '$1 == pod && $2 == cause { print $3 }' <<<"$history")
    next_history+="$pod|$cause|${since:=$SECONDS}"$'\n'
    timeout=$stuck_seconds
    # A running pod may only be slow, and this upgrade may be about to replace a previous one.
    if [ "$cause" = not_ready ] || grep -qxF "$pod" <<<"$previous_pods"; then timeout=$((stuck_seconds * 4)); fi
    [ $((SECONDS - since)) -lt "$timeout" ] || stuck+="$pod|$cause|$detail"$'\n'
  done <<<"$problems"
  history=$next_history
}

next_check=$((SECONDS + 1))
while kill -0 "$helm_pid" 2>/dev/null; do
  sleep 0.2
  [ "$SECONDS" -ge "$next_check" ] || continue
  next_check=$((SECONDS + (stuck_seconds < 5 ? 1 : 5)))
  update_stuck_problems
  if [ -n "$stuck" ]; then
    echo 'The install is stuck.' >&2
    print_problems <<<"$stuck" >&2
    exit 1
  fi
done

if ! wait "$helm_pid"; then
  echo "The install failed. To see the pods: $kubectl_command get pods" >&2
  list_problems | print_problems >&2
  exit 1
fi
