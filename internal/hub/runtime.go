package hub

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// syncingThreads is how many threads spend much of their time in fsync: the writer's, and the queue entrance's.
const syncingThreads = 2

// spareProcessors keeps the cores busy during a sync, which is too short for Go to hand the thread's processor on.
// It pays only with the embedded queue, which syncs for every message.
func spareProcessors() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + syncingThreads)
	}
}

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
