package hub

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// garbageRoom is how much garbage may gather between collections, however small the heap.
const garbageRoom = 48 << 20

// paceCollector trades a fixed amount of memory for speed. A hub's heap is
// small and its requests are many, so by default Go would collect ten times a
// second. A fixed GOGC would instead multiply the memory of a large backlog.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			metrics.Read(live)
			debug.SetGCPercent(max(60, int(100*garbageRoom/max(live[0].Value.Uint64(), garbageRoom/4))))
		}
	}
}
