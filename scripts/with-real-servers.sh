#!/usr/bin/env bash
# Runs a command beside a fresh Apache Kafka and PostgreSQL on loopback, which
# it finds in NCMP_TEST_KAFKA and NCMP_TEST_POSTGRES. NCMP_TEST_KAFKA_OAUTH is a
# listener that takes unsigned tokens with the scope kafka. Needs Java 17 and Maven,
# and either Debian's PostgreSQL or micromamba.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/find-servers.sh
. "$root/scripts/find-servers.sh"
state=$(mktemp -d)
kafka_pid=

as_postgres() {
  # PostgreSQL refuses to run as root.
  if [ "$(id -u)" = 0 ]; then (cd / && runuser -u nobody -- "$@"); else "$@"; fi
}

stop() {
  if [ -n "$kafka_pid" ]; then
    kill -KILL "$kafka_pid" 2>/dev/null || true
    wait "$kafka_pid" 2>/dev/null || true
  fi
  if [ -f "$state/postgres/data/postmaster.pid" ]; then
    as_postgres "$postgres_bin/pg_ctl" stop --silent --mode immediate --pgdata "$state/postgres/data"
  fi
  rm -rf "$state"
}
trap stop EXIT

listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# Four in a row, below those that the tests and ncmpctl pick.
free_ports() {
  local first
  while first=$((6000 + RANDOM % 450 * 4)) &&
    { listening "$first" || listening $((first + 1)) || listening $((first + 2)) || listening $((first + 3)); }; do :; done
  echo "$first" $((first + 1)) $((first + 2)) $((first + 3))
}

start_postgres() {
  postgres_bin=$(postgres_programs "$state")
  mkdir "$state/postgres"
  if [ "$(id -u)" = 0 ]; then
    chmod a+x "$state"
    chown nobody "$state/postgres"
  fi
  as_postgres "$postgres_bin/initdb" --pgdata "$state/postgres/data" --username ncmp --auth trust --encoding UTF8 --no-locale --no-sync >/dev/null
  as_postgres "$postgres_bin/pg_ctl" start --silent --wait --pgdata "$state/postgres/data" --log "$state/postgres/log" \
    --options "-p $postgres_port -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=1000"
}

start_kafka() {
  local jars
  jars=$(kafka_jars "$root")
  cat >"$state/kafka.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller_port
listeners=PLAINTEXT://127.0.0.1:$kafka_port,OAUTH://127.0.0.1:$oauth_port,CONTROLLER://127.0.0.1:$controller_port
advertised.listeners=PLAINTEXT://127.0.0.1:$kafka_port,OAUTH://127.0.0.1:$oauth_port
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,OAUTH:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
listener.name.oauth.sasl.enabled.mechanisms=OAUTHBEARER
listener.name.oauth.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";
listener.name.oauth.oauthbearer.connections.max.reauth.ms=3600000
controller.listener.names=CONTROLLER
log.dirs=$state/kafka
num.partitions=3
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
offsets.topic.num.partitions=3
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=3
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
PROPERTIES
  # The optimising compiler would compete with a short run for its cores.
  local java=(java -Xmx1g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/*")
  "${java[@]}" kafka.tools.StorageTool format --cluster-id bmNtcC10ZXN0LWJyb2tlcg --config "$state/kafka.properties" >"$state/kafka.log" 2>&1 ||
    { cat "$state/kafka.log" >&2 && return 1; }
  "${java[@]}" kafka.Kafka "$state/kafka.properties" >"$state/kafka.log" 2>&1 &
  kafka_pid=$!
  until listening "$kafka_port"; do
    if ! kill -0 "$kafka_pid" 2>/dev/null; then
      cat "$state/kafka.log" >&2
      return 1
    fi
    sleep 0.2
  done
}

read -r postgres_port kafka_port oauth_port controller_port < <(free_ports)
start_postgres
start_kafka
NCMP_TEST_KAFKA=127.0.0.1:$kafka_port NCMP_TEST_KAFKA_OAUTH=127.0.0.1:$oauth_port \
  NCMP_TEST_POSTGRES=postgres://ncmp@127.0.0.1:$postgres_port/postgres "$@"
