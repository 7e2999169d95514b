# shellcheck shell=bash
# Runs and times the parts of .ci/run. At its exit, it prints the times.

records=$(mktemp -d)
: >"$records/times"
background_names=() background_pids=()

# Usage: part NAME COMMAND...
part() {
  local name=$1 began=$SECONDS result=ok
  shift
  echo "=== $name"
  "$@" || result=FAILED
  printf '%-10s %5d s  %s\n' "$name" $((SECONDS - began)) $result | tee -a "$records/times"
}

# Like part, beside those that follow. await_background shows its output.
in_background() {
  part "$@" >"$records/$1.log" 2>&1 &
  background_names+=("$1") background_pids+=($!)
}

await_background() {
  local i
  for i in "${!background_pids[@]}"; do
    wait "${background_pids[i]}"
    cat "$records/${background_names[i]}.log"
  done
  background_names=() background_pids=()
}

stop_if_failed() {
  if grep -q FAILED "$records/times"; then
    exit 1
  fi
}

print_times() {
  echo "=== times, of which some overlap"
  cat "$records/times"
  printf '%-10s %5d s\n' all $SECONDS
  rm -rf "$records"
}
trap print_times EXIT
