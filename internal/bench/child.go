package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orderhub/internal/client"
)

// dataMarker is the file that tells a benchmark's data folder from a chain's.
const dataMarker = "bench-data"

// child is this program's own `serve`, run as a process of its own so that its CPU and memory
// can be told from the generator's.
type child struct {
	Target
	dataDir string
	logPath string
	env     []string
	process *os.Process
	ended   chan struct{}
	exit    error // set before ended is closed
}

// newChild prepares a hub with default settings. It logs into dir and, unless
// dataDir is given, keeps its data there too.
func newChild(dir, dataDir string, queue bool) (*child, error) {
	h := &child{dataDir: cmp.Or(dataDir, filepath.Join(dir, "data")), logPath: filepath.Join(dir, "hub.log")}
	if err := claimDataDir(h.dataDir); err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	h.URL, h.AdminToken = "http://"+addresses[0], rand.Text()+rand.Text()
	// A real hub's settings, such as where its alerts go, must not reach this one.
	h.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ORDERHUB_") })
	h.env = append(h.env, "ORDERHUB_LISTEN="+addresses[0], "ORDERHUB_DATA_DIR="+h.dataDir, "ORDERHUB_ADMIN_TOKEN="+h.AdminToken)
	if queue {
		h.IntakeURL = "nats://" + addresses[1]
		h.env = append(h.env, "ORDERHUB_INTAKE_LISTEN="+addresses[1])
	}
	return h, nil
}

// start returns how long the hub took to get ready. If it fails, no process is left.
func (h *child) start(ctx context.Context) (time.Duration, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	log, err := os.Create(h.logPath)
	if err != nil {
		return 0, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(self, "serve")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = filepath.Dir(h.logPath), h.env, log, log
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	h.process, h.PIDs, h.ended = cmd.Process, []int{cmd.Process.Pid}, make(chan struct{})
	go func() {
		h.exit = cmd.Wait()
		close(h.ended)
	}()
	if err := h.awaitReady(ctx); err != nil {
		return 0, errors.Join(err, h.stop())
	}
	return time.Since(started), nil
}

func (h *child) restart(ctx context.Context) (pids []int, took time.Duration, err error) {
	if err = h.stop(); err == nil {
		took, err = h.start(ctx)
	}
	return h.PIDs, took, err
}

// claimDataDir refuses a folder that no benchmark made. A hub started on a
// chain's data, or on a copy of it, would push to the chain's real stores.
func claimDataDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == dataMarker }) {
		return fmt.Errorf("%s holds files that no benchmark made; give --data-dir a new or empty folder", dir)
	}
	return os.WriteFile(filepath.Join(dir, dataMarker), nil, 0o600)
}

func freeAddresses(n int) ([]string, error) {
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // not sooner, or a port could come twice
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (h *child) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, stallAfter, errors.New("the hub did not get ready"))
	defer cancel()
	for api := client.New(h.URL, ""); api.Ready(ctx) != nil; {
		select {
		case <-h.ended:
			return errors.New("the hub did not start")
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (h *child) stop() error {
	if h.process.Signal(os.Interrupt) != nil {
		// It has ended, or this is Windows, which cannot interrupt a child.
		_ = h.process.Kill()
		<-h.ended
		return nil
	}
	defer time.AfterFunc(stallAfter, func() { _ = h.process.Kill() }).Stop()
	if <-h.ended; h.exit != nil {
		return fmt.Errorf("stop the hub: %w", h.exit)
	}
	return nil
}

// logTail returns the log's last whole lines.
func (h *child) logTail() string {
	const size = 2000
	file, err := os.Open(h.logPath)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = file.Close() }()
	_, short := file.Seek(-size, io.SeekEnd)
	tail, _ := io.ReadAll(file)
	if short != nil {
		return string(tail)
	}
	_, lines, _ := strings.Cut(string(tail), "\n")
	return lines
}

// databaseBytes is the size of the database, once the hub has stopped.
func (h *child) databaseBytes() (size int64) {
	for _, name := range []string{"orderhub.db", "orderhub.db-wal"} {
		if info, err := os.Stat(filepath.Join(h.dataDir, name)); err == nil {
			size += info.Size()
		}
	}
	return size
}
