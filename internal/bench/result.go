package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Result is what a benchmark measured. A figure that was not measured is zero,
// and is left out of the table and the JSON.
type Result struct {
	Stores        int  `json:"stores"`
	OfflineStores int  `json:"offline_stores"`
	Feed          bool `json:"feed"`
	Queue         bool `json:"queue"`

	Lives          int     `json:"lives"`
	Seconds        float64 `json:"seconds"`
	LivesPerSecond float64 `json:"lives_per_second"`
	PushP50MS      float64 `json:"pay_to_push_p50_ms,omitempty"`
	PushP99MS      float64 `json:"pay_to_push_p99_ms,omitempty"`

	ServerCPUMS    float64   `json:"server_cpu_ms_per_life,omitempty"`
	GeneratorCPUMS float64   `json:"generator_cpu_ms_per_life,omitempty"`
	IdleCPUPercent float64   `json:"idle_cpu_percent_of_a_core,omitempty"`
	IdleMemoryMB   float64   `json:"idle_memory_mb,omitempty"`
	PeakMemoryMB   float64   `json:"peak_memory_mb,omitempty"`
	MemoryMB       []float64 `json:"memory_over_time_mb,omitempty"` // the most in each tenth of the full load

	StartSeconds  float64 `json:"start_to_ready_seconds,omitempty"`
	BytesPerOrder float64 `json:"disk_bytes_per_order,omitempty"`

	Reads     Reads     `json:"reads,omitzero"`
	Deadlines Deadlines `json:"deadlines,omitzero"`

	Checked Checked `json:"checked"`
}

// Checked counts the orders of all phases, each read back and found right.
type Checked struct {
	Completed int `json:"completed"`
	TimedOut  int `json:"timed_out"`
	Offline   int `json:"at_offline_stores"`
}

func (r *Result) setThroughput(t tally) {
	r.Lives, r.Seconds = t.lives, t.elapsed.Seconds()
	r.LivesPerSecond = float64(t.lives) / r.Seconds
	r.ServerCPUMS = milliseconds(t.serverCPU) / float64(t.lives)
	r.GeneratorCPUMS = milliseconds(t.generatorCPU) / float64(t.lives)
	r.PeakMemoryMB = max(t.peakMB, slices.Max(t.memoryMB))
	if r.PeakMemoryMB == 0 {
		return
	}
	samples := len(t.memoryMB)
	for i, parts := 0, min(10, samples); i < parts; i++ {
		r.MemoryMB = append(r.MemoryMB, slices.Max(t.memoryMB[i*samples/parts:(i+1)*samples/parts]))
	}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// percentileMS takes the nearest rank.
func percentileMS(times []time.Duration, percent int) float64 {
	sorted := slices.Sorted(slices.Values(times))
	return milliseconds(sorted[(len(sorted)*percent+99)/100-1])
}

// WriteJSON writes the result for scripts, one member a line.
func (r Result) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// WriteTable writes the result for people.
func (r Result) WriteTable(w io.Writer) error {
	var rows strings.Builder
	row := func(name, format string, value float64) {
		if value != 0 {
			fmt.Fprintf(&rows, "%s\t"+format+"\n", name, value)
		}
	}
	fmt.Fprintf(&rows, "Order lives a second\t%.0f (%d in %.1f s, %d stores)\n", r.LivesPerSecond, r.Lives, r.Seconds, r.Stores)
	row("Pay to push, p50", "%.2f ms", r.PushP50MS)
	row("Pay to push, p99", "%.2f ms", r.PushP99MS)
	row("Server CPU a life", "%.3f ms", r.ServerCPUMS)
	row("Generator CPU a life", "%.3f ms", r.GeneratorCPUMS)
	row("Server CPU, idle", "%.1f%% of a core", r.IdleCPUPercent)
	row("Memory, idle", "%.0f MB", r.IdleMemoryMB)
	row("Memory, peak", "%.0f MB", r.PeakMemoryMB)
	if len(r.MemoryMB) > 1 {
		fmt.Fprintf(&rows, "Memory over time\t%s MB\n", strings.Trim(fmt.Sprintf("%.0f", r.MemoryMB), "[]"))
	}
	row("Disk an order", "%.0f bytes", r.BytesPerOrder)
	row("Start to ready", "%.2f s", r.StartSeconds)
	for _, call := range r.Reads.Calls {
		fmt.Fprintf(&rows, "GET %s\tp50 %.1f ms, p99 %.1f ms, slowest %.1f ms\n", call.Path, call.P50MS, call.P99MS, call.MaxMS)
	}
	if e := r.Reads.Export; e.Rows > 0 {
		fmt.Fprintf(&rows, "Export of %d orders\t%.1f s, memory from %.0f to at most %.0f MB\n", e.Rows, e.Seconds, e.MemoryBeforeMB, e.PeakMemoryMB)
	}
	if d := r.Deadlines; d.Orders > 0 {
		fmt.Fprintf(&rows, "Start with %d open orders\t%.2f s\n", d.Orders, d.StartSeconds)
		fmt.Fprintf(&rows, "All cancelled once due\t%.1f s, with memory at most %.0f MB\n", d.Seconds, d.PeakMemoryMB)
		fmt.Fprintf(&rows, "Pay to push meanwhile\tp99 %.1f ms, slowest %.1f ms\n", d.PushP99MS, d.PushMaxMS)
	}
	fmt.Fprintf(&rows, "Read back and right\t%d completed, %d cancelled unpaid, %d at offline stores\n",
		r.Checked.Completed, r.Checked.TimedOut, r.Checked.Offline)

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, rows.String()); err != nil {
		return err
	}
	return table.Flush()
}
