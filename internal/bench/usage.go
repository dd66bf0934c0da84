package bench

import (
	"os"
	"time"

	"github.com/prometheus/procfs"
)

const megabyte = 1e6

// usage is what the processes have used so far. It is read from /proc, and is
// all zero on a system without one.
type usage struct {
	serverCPU, ownCPU time.Duration
	memoryMB          float64 // resident now
	peakMB            float64 // the most that any one process has had resident
}

// readUsage adds up the given processes and their descendants.
func readUsage(pids []int) (u usage) {
	procs, _ := procfs.AllProcs()
	stats, children := map[int]procfs.ProcStat{}, map[int][]int{}
	for _, proc := range procs {
		if stat, err := proc.Stat(); err == nil { // else it has just ended
			stats[stat.PID] = stat
			children[stat.PPID] = append(children[stat.PPID], stat.PID)
		}
	}
	const tick = 10 * time.Millisecond // USER_HZ
	own := stats[os.Getpid()]
	u.ownCPU = time.Duration(own.UTime+own.STime) * tick

	for _, root := range pids {
		// A family such as PostgreSQL's maps the same files and buffers many times over.
		var private, shared uint64
		for family := []int{root}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
			stat := stats[family[0]]
			u.serverCPU += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
			status := readStatus(family[0])
			private += status.RssAnon
			shared = max(shared, status.RssFile+status.RssShmem)
			u.peakMB = max(u.peakMB, float64(status.VmHWM)/megabyte)
		}
		u.memoryMB += float64(private+shared) / megabyte
	}
	return u
}

func readStatus(pid int) (status procfs.ProcStatus) {
	if proc, err := procfs.NewProc(pid); err == nil {
		status, _ = proc.NewStatus()
	}
	return status
}
