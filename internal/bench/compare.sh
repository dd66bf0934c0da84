#!/usr/bin/env bash
# Measures the hub and the PostgreSQL + River baseline in turns, each round on
# empty data, and prints the medians. Needs Linux, Go and Debian's postgresql.
#
#   internal/bench/compare.sh [ROUNDS [options of `orderhub bench`]]
#
# Both keep their data under TMPDIR, which must be on a real disk. PG_BIN names
# the folder of initdb and pg_ctl, and POOL the size of the baseline's pool.
set -euo pipefail

rounds=${1:-3}
[[ $rounds =~ ^[1-9][0-9]*$ ]] || { echo "usage: $0 [ROUNDS [options of orderhub bench]]" >&2; exit 2; }
options=("${@:2}")
here=$(cd "$(dirname "$0")" && pwd)
pg_bin=${PG_BIN:-$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)}
[[ -x $pg_bin/initdb ]] || { echo "PostgreSQL not found: apt install postgresql, or set PG_BIN" >&2; exit 1; }

work=$(mktemp -d)
pg=$work/pg
baseline_pid=

# PostgreSQL refuses to run as root.
as_owner() {
	if ((EUID == 0)); then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

stop_baseline() {
	if [[ -n $baseline_pid ]]; then
		kill "$baseline_pid" 2>/dev/null || true
		wait "$baseline_pid" || true
		baseline_pid=
	fi
	if [[ -e $pg/data/postmaster.pid ]]; then
		as_owner "$pg_bin/pg_ctl" stop -s -D "$pg/data" -m immediate
	fi
	rm -rf "$pg"
}
trap 'stop_baseline; rm -rf "$work"' EXIT

start_postgres() {
	mkdir -m 700 "$pg"
	if ((EUID == 0)); then
		chmod 711 "$work"
		chown postgres "$pg"
	fi
	as_owner "$pg_bin/initdb" -D "$pg/data" -U bench -A trust -E UTF8 --no-locale >/dev/null
	cat >>"$pg/data/postgresql.conf" <<-CONF
		listen_addresses = ''
		unix_socket_directories = '$pg'
		fsync = on
		synchronous_commit = on
		shared_buffers = 512MB
		max_wal_size = 4GB
		checkpoint_timeout = 15min
		random_page_cost = 1.1
		jit = off
	CONF
	as_owner "$pg_bin/pg_ctl" start -s -w -D "$pg/data" -l "$pg/log"
}

measure_baseline() {
	start_postgres
	local token url
	token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
	mkfifo "$pg/url"
	"$work/baseline" -database "host=$pg user=bench dbname=postgres" -admin-token "$token" ${POOL:+-pool "$POOL"} \
		>"$pg/url" 2>"$work/baseline.log" &
	baseline_pid=$!
	read -r -t 120 url <"$pg/url" || { tail "$work/baseline.log" >&2; exit 1; }
	"$work/orderhub" bench --json --url "$url" --admin-token "$token" \
		--pid "$baseline_pid,$(head -n 1 "$pg/data/postmaster.pid")" "${options[@]}"
	stop_baseline
}

# figures SERVER MEMBER prints that member of each round's result, or 0.
figures() {
	for ((round = 1; round <= rounds; round++)); do
		awk -v key="\"$2\":" '$1 == key { value = $2 } END { print value + 0 }' "$work/$1-$round.json"
	done
}

median() {
	sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

row() {
	awk -v name="$1" -v format="$2" -v hub="$(figures hub "$3" | median)" -v baseline="$(figures baseline "$3" | median)" \
		'BEGIN { if (baseline) printf "%-28s" format format "%10.2f\n", name, hub, baseline, hub / baseline }'
}

echo "building" >&2
go build -C "$here/../.." -o "$work/orderhub" .
go build -C "$here/baseline" -o "$work/baseline" .

for ((turn = 1; turn <= rounds; turn++)); do
	echo "== round $turn of $rounds: PostgreSQL + River" >&2
	measure_baseline >"$work/baseline-$turn.json"
	echo "== round $turn of $rounds: Orderhub" >&2
	"$work/orderhub" bench --json "${options[@]}" >"$work/hub-$turn.json"
done

printf '\n%s; %s cores\n' "$("$pg_bin/postgres" --version)" "$(nproc)"
printf '%-28s%10s%10s%10s\n' "Median of $rounds" Orderhub Baseline Ratio
row "Order lives a second" %10.0f lives_per_second
row "Pay to push, p50 (ms)" %10.2f pay_to_push_p50_ms
row "Pay to push, p99 (ms)" %10.2f pay_to_push_p99_ms
row "Server CPU a life (ms)" %10.3f server_cpu_ms_per_life
row "Generator CPU a life (ms)" %10.3f generator_cpu_ms_per_life
row "Peak memory (MB)" %10.0f peak_memory_mb
for server in hub baseline; do
	echo "Lives a second by round, $server: $(figures $server lives_per_second | cut -d. -f1 | xargs)"
done
