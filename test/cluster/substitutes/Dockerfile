# Substitutes for the official images, for a cluster that reaches no registry. Each wraps the real program from
# conda-forge, and keeps the official image's user, paths, variables, ports and stop signal.
# The context holds the programs, installed to run from /opt.

FROM scratch AS pause
COPY --from=guest bin/busybox /busybox
ENTRYPOINT ["/busybox", "sh", "-c", "trap exit TERM; /busybox sleep 2147483647 & wait"]

# After nodejs/docker-node, 24/bookworm-slim.
FROM localhost/debian AS node
COPY node /opt/node
RUN ln -s /opt/node/bin/node /opt/node/bin/npm /usr/local/bin/ \
  && groupadd --gid 1000 node && useradd --uid 1000 --gid node --create-home node
CMD ["node"]

# After docker-library/rabbitmq, 4.2/ubuntu, without its Prometheus plugin, which the chart does not use.
FROM localhost/debian AS rabbitmq
COPY rabbitmq /opt/rabbitmq
RUN groupadd --gid 999 rabbitmq && useradd --uid 999 --gid rabbitmq --home-dir /var/lib/rabbitmq rabbitmq \
  && install --directory --owner 999 --group 999 --mode 1777 /var/lib/rabbitmq /var/log/rabbitmq /etc/rabbitmq/conf.d \
  && sed -i 's/^SYS_PREFIX=.*/SYS_PREFIX=/' /opt/rabbitmq/lib/rabbitmq/sbin/rabbitmq-defaults \
  && printf 'loopback_users.guest = false\nlog.console = true\n' > /etc/rabbitmq/conf.d/10-defaults.conf \
  && echo '[].' > /etc/rabbitmq/enabled_plugins
# RUNNING_UNDER_SYSTEMD makes Erlang process 1, as the official entry point does.
ENV PATH=/opt/rabbitmq/lib/rabbitmq/sbin:/opt/rabbitmq/bin:/usr/bin:/bin \
  HOME=/var/lib/rabbitmq LANG=C.UTF-8 RUNNING_UNDER_SYSTEMD=true
VOLUME /var/lib/rabbitmq
CMD ["rabbitmq-server"]

# After docker-library/postgres, 18/trixie.
FROM localhost/debian AS postgresql
COPY postgresql /opt/postgresql
RUN groupadd --gid 999 postgres && useradd --uid 999 --gid postgres --home-dir /var/lib/postgresql postgres \
  && install --directory --owner 999 --group 999 --mode 1777 /var/lib/postgresql /var/run/postgresql
COPY --from=substitutes postgresql.sh /usr/local/bin/docker-entrypoint.sh
ENV PATH=/opt/postgresql/bin:/usr/local/bin:/usr/bin:/bin PGDATA=/var/lib/postgresql/18/docker LANG=C.UTF-8
VOLUME /var/lib/postgresql
STOPSIGNAL SIGINT
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]

# After jaegertracing/jaeger, cmd/jaeger.
FROM localhost/node AS jaeger
COPY jaeger/bin/jaeger-all-in-one /usr/local/bin/
COPY --from=bundles jaeger.mjs /cmd/jaeger/
VOLUME /tmp
USER 10001
ENTRYPOINT ["node", "/cmd/jaeger/jaeger.mjs"]
