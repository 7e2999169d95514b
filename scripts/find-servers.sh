# shellcheck shell=bash
# Sourced by the scripts that start real servers. Needs Maven, and either
# Debian's PostgreSQL or micromamba.

# Prints the directory of Apache Kafka's jars, under the repository $1.
kafka_jars() {
  local pom=$1/scripts/kafka/pom.xml jars=$1/.tools/kafka
  if ! cmp -s "$pom" "$jars/pom.xml"; then
    rm -rf "$jars"
    mvn --batch-mode --quiet --file "$pom" dependency:copy-dependencies -DoutputDirectory="$jars" >&2 || return
    cp "$pom" "$jars/"
  fi
  echo "$jars"
}

# Prints the directory of PostgreSQL's programs, which it may install under $1.
postgres_programs() {
  local bin
  bin=$(find /usr/lib/postgresql -maxdepth 2 -name bin 2>/dev/null | sort -V | tail -n 1) || true
  if [ ! -x "$bin/initdb" ]; then
    micromamba create --yes --quiet --prefix "$1/conda" --channel conda-forge postgresql >&2 || return
    bin=$1/conda/bin
  fi
  echo "$bin"
}
