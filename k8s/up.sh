#!/usr/bin/env bash
# Keep to what bash 3.2 has, which is the one on macOS.
set -euo pipefail

usage='Usage: k8s/up.sh [--context NAME] [--namespace NAME] [-- arguments for helm]

Builds the images, loads them into kind or minikube, installs or upgrades linkcard, and waits until it is ready.

  --context NAME    the kube context to change (default: the current one)
  --namespace NAME  where to install (default: linkcard)'

here=$(cd "$(dirname "$0")" && pwd)
context=
namespace=linkcard

fail() {
  echo "$1" >&2
  exit "${2:-1}"
}

while [ $# -gt 0 ]; do
  case $1 in
    --context=?*) context=${1#*=} ;;
    --namespace=?*) namespace=${1#*=} ;;
    --context | --namespace | -n)
      [ -n "${2:-}" ] || fail "$1 needs a name." 2
      if [ "$1" = --context ]; then context=$2; else namespace=$2; fi
      shift
      ;;
    --help | -h) echo "$usage" && exit ;;
    --) shift && break ;;
    *) fail "Unknown argument: $1"$'\n\n'"$usage" 2 ;;
  esac
  shift
done

command -v kubectl >/dev/null || fail 'Install kubectl: https://kubernetes.io/docs/tasks/tools/'
command -v helm >/dev/null || fail 'Install Helm: https://helm.sh/docs/intro/install/'
if [ -z "$context" ]; then
  context=$(kubectl config current-context 2>/dev/null) ||
    fail "There is no current kube context. Start a cluster with 'kind create cluster' or 'minikube start'."
fi
kubectl config get-contexts "$context" >/dev/null 2>&1 || fail "There is no kube context named \"$context\"."

echo "Installing linkcard into the context \"$context\", namespace \"$namespace\"."
tag=$("$here/load-image.sh" "$context")
browser_tag=$("$here/load-image.sh" "$context" browser)
"$here/install-seccomp.sh" "$context"

exec "$here/install.sh" "$context" "$namespace" --set browser.enabled=true \
  --set-string "browser.imageTag=$browser_tag" --set-string "image.tag=$tag" "$@"
