#!/bin/bash
# Does what the official entry point does for a user other than root, and writes to the same places.
set -euo pipefail

user=${POSTGRES_USER:-postgres}
database=${POSTGRES_DB:-$user}
mkdir -p "$PGDATA"
chmod 00700 "$PGDATA"

if [ ! -s "$PGDATA/PG_VERSION" ]; then
  : "${POSTGRES_PASSWORD:?is needed for a new database}"
  initdb --username="$user" --pwfile=<(echo "$POSTGRES_PASSWORD") \
    --set "listen_addresses=*" --set unix_socket_directories=/var/run/postgresql
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
  [ "$database" = postgres ] || postgres --single postgres <<<"CREATE DATABASE \"$database\""
fi
exec "$@"
