#!/usr/bin/env bash
# Measures the hub under several loads in turns, and prints each one's median
# rate beside the plain load's. Needs Go and jq.
#
#   internal/bench/loads.sh [ROUNDS [FOLDER]]
#
# FOLDER is one that `orderhub bench --stored` has filled.
set -euo pipefail

rounds=${1:-3}
loads=("" "--stores=1000" "--offline=10" "--pages=5" "--feed" "--queue" ${2:+"--data-dir=$2"})
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -C "$(dirname "$0")/../.." -o "$work/orderhub" .

for ((round = 1; round <= rounds; round++)); do
	for load in "${loads[@]}"; do
		echo "== round $round of $rounds: ${load:-plain}" >&2
		"$work/orderhub" bench --json --duration=10s --latency=3s ${load:+"$load"} |
			jq --arg load "${load:-plain}" '.load = $load' >>"$work/results"
	done
done

jq --slurp --raw-output '
	def median(figure): map(figure) | sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;
	(map(select(.load == "plain")) | median(.lives_per_second)) as $plain
	| group_by(.load)[]
	| median(.lives_per_second) as $rate
	| "\(.[0].load): \($rate | round) lives a second, \(100 * $rate / $plain | round)% of plain;"
	+ " pay to push p50 \(median(.pay_to_push_p50_ms)) ms, p99 \(median(.pay_to_push_p99_ms)) ms;"
	+ " peak \(median(.peak_memory_mb) | round) MB; by round \(map(.lives_per_second | round))"' "$work/results"
