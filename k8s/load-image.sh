#!/usr/bin/env bash
# Usage: load-image.sh CONTEXT [TARGET]
# Builds the image (TARGET is runtime or browser), loads it into the kind or minikube cluster behind CONTEXT, and prints its tag.
set -euo pipefail

context=${1:?Usage: load-image.sh CONTEXT [TARGET]}
target=${2:-runtime}
root=$(cd "$(dirname "$0")/.." && pwd)

fail() {
  echo "$1" >&2
  exit 1
}

command -v docker >/dev/null || fail 'Install Docker, which builds the image: https://docs.docker.com/get-docker/'

if [[ $context == kind-* ]] && command -v kind >/dev/null; then
  load=(kind load docker-image --name "${context#kind-}")
elif command -v minikube >/dev/null && minikube status --profile "$context" >/dev/null 2>&1; then
  load=(minikube image load --profile "$context")
else
  fail "The context \"$context\" is not a running kind or minikube cluster, so no image can be loaded into it.
Start one with 'kind create cluster' or 'minikube start', or see docs/deployment.md for other clusters."
fi

platform=$(docker version --format '{{.Server.Os}}/{{.Server.Arch}}') || fail 'Start Docker, which builds the image.'
# An attestation holds the time of the build, and would give the same content a new id.
BUILDX_NO_DEFAULT_ATTESTATIONS=1 docker build --file "$root/k8s/Dockerfile" --target "$target" \
  --build-arg "BUILDER_PLATFORM=$platform" --tag "linkcard:$target" "$root" >&2
id=$(docker image inspect --format '{{.Id}}' "linkcard:$target")
id=${id#sha256:}
tag=sha-${id:0:12}
docker tag "linkcard:$target" "linkcard:$tag"
"${load[@]}" "linkcard:$tag" >&2
echo "$tag"
