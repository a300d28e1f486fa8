#!/usr/bin/env bash
# Usage: install-seccomp.sh CONTEXT
# Copies the seccomp profile that Chromium's sandbox needs to every node of the kind or minikube cluster behind CONTEXT.
set -euo pipefail

context=${1:?Usage: install-seccomp.sh CONTEXT}
profile=$(cd "$(dirname "$0")" && pwd)/linkcard-browser.json
directory=/var/lib/kubelet/seccomp

if [[ $context == kind-* ]]; then
  nodes=$(kind get nodes --name "${context#kind-}")
  for node in $nodes; do
    docker exec "$node" mkdir -p "$directory"
    docker cp "$profile" "$node:$directory/"
  done
else
  nodes=$(minikube node list --profile "$context" | cut -f1)
  for node in $nodes; do
    minikube ssh --profile "$context" --node "$node" -- sudo mkdir -p "$directory"
    minikube cp --profile "$context" "$profile" "$node:$directory/linkcard-browser.json"
  done
fi
