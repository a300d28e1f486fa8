# Build from the project's root: docker build --file k8s/Dockerfile .
ARG NODE_IMAGE=docker.io/library/node:24.16.0-bookworm-slim
# Docker without buildx sets neither BUILDPLATFORM nor TARGETARCH. There, pass --build-arg BUILDER_PLATFORM=linux/amd64.
ARG BUILDER_PLATFORM=$BUILDPLATFORM

# Only the browser target runs the target's code, so the default image builds for amd64 and arm64 without emulation.
# Packages that are bundled into dist are installed too, so that image scanners find them.
FROM --platform=$BUILDER_PLATFORM $NODE_IMAGE AS dependencies
ARG TARGETARCH
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts --os=linux --libc=glibc --cpu="$(echo "${TARGETARCH:-$(node -p process.arch)}" | sed s/amd64/x64/)" \
  && find node_modules -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.[cm]ts' \) -delete

FROM --platform=$BUILDER_PLATFORM $NODE_IMAGE AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY LICENSE nest-cli.json rspack.config.ts tsconfig*.json ./
COPY scripts scripts
COPY bin bin
COPY libs libs
COPY apps apps
# The package's `files` field determines the image's contents.
RUN node node_modules/@nestjs/cli/bin/nest.js build && npm pack --ignore-scripts --silent && tar --extract --file linkcard-*.tgz

FROM $NODE_IMAGE AS base
WORKDIR /app
# The root file system can be read-only, given a writable /tmp.
ENV NODE_ENV=production HOST=0.0.0.0 PORT=8080 LINKCARD_DATA_DIR=/tmp/linkcard
# With more arenas, the rendering threads retain freed memory.
ENV MALLOC_ARENA_MAX=2
# A new container's cache is always empty, and filling it slows the start.
ENV NODE_DISABLE_COMPILE_CACHE=1
EXPOSE 8080

# The browser stage's image: docker build --target browser
# Chromium comes before the product, so that a change to the source does not install it again.
FROM base AS browser
RUN apt-get update \
  && apt-get install --yes --no-install-recommends \
    ca-certificates chromium-headless-shell fonts-liberation fonts-noto-cjk fonts-noto-color-emoji fonts-noto-core tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /source/package ./
USER 1000:1000
# tini reaps the children of a Chromium that was killed.
ENTRYPOINT ["tini", "--", "node", "/app/bin/linkcard.js"]
CMD ["browser"]

# The last stage is the default target.
FROM base AS runtime
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /source/package ./
USER 1000:1000
ENTRYPOINT ["node", "/app/bin/linkcard.js"]
CMD ["serve"]
