// Package hubtest runs a real hub for a test: in the test's process, or as the
// real binary. Tests reach it over HTTP, as its users do, and each
// exchange and push is held against the OpenAPI document.
package hubtest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"orderhub/internal/client"
	"orderhub/internal/config"
	"orderhub/internal/hub"
)

// AdminToken is the admin_token of every test hub.
const AdminToken = "the-admin-token-of-every-test-hub"

// HQ is a hub under test. It keeps its address and its data over restarts.
type HQ struct {
	T testing.TB
	// Dir holds config.yaml and the data folder.
	Dir   string
	URL   string
	Admin *client.Client
	// Hub is the running hub, if it is in this process.
	Hub *hub.Hub
	// Program is what Start runs in a process of its own, or "" for a hub in this one.
	Program string

	process  *process
	contract *contract
	settings map[string]string
	log      lockedBuffer
}

// Start runs a hub in this process until the test ends. Each setting is a line
// like "orders.pay_within: 200ms". Unless told otherwise, the hub retries
// quickly and has no grace after a start.
func Start(t testing.TB, settings ...string) *HQ {
	t.Helper()
	hq := Prepare(t, settings...)
	hq.Start()
	return hq
}

// StartBinary is Start with the real program in a process of its own, which can be killed.
func StartBinary(t testing.TB, settings ...string) *HQ {
	t.Helper()
	hq := Prepare(t, settings...)
	hq.Program = Binary(t)
	hq.Start()
	return hq
}

// Prepare is Start without the start.
func Prepare(t testing.TB, settings ...string) *HQ {
	t.Helper()
	address := FreeAddress(t)
	hq := &HQ{T: t, Dir: t.TempDir(), URL: "http://" + address, settings: map[string]string{}}
	transport := &http.Transport{MaxIdleConnsPerHost: 128}
	hq.Admin = client.New(hq.URL, AdminToken)
	hq.contract = newContract(t, transport)
	hq.Admin.HTTP = &http.Client{Transport: hq.contract, Timeout: 2 * time.Minute}
	hq.Set("listen: "+address, "admin_token: "+AdminToken, "orders.startup_grace: 0s", "delivery.backoff: [20ms, 50ms]", "backup.every: 0s")
	hq.Set(settings...)
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		hq.Stop()
		if t.Failed() {
			log := hq.Log()
			t.Logf("the end of the hub's log:\n%s", log[max(0, len(log)-6000):])
		}
	})
	return hq
}

// Set changes settings for the next start.
func (hq *HQ) Set(settings ...string) {
	hq.T.Helper()
	for _, line := range settings {
		key, value, _ := strings.Cut(line, ":")
		hq.settings[key] = value
	}
	root := map[string]any{}
	for key, text := range hq.settings {
		section, names := root, strings.Split(key, ".")
		for _, name := range names[:len(names)-1] {
			if section[name] == nil {
				section[name] = map[string]any{}
			}
			section = section[name].(map[string]any)
		}
		var value yaml.Node
		Check(hq.T, yaml.Unmarshal([]byte(text), &value))
		section[names[len(names)-1]] = value.Content[0]
	}
	Check(hq.T, os.WriteFile(hq.ConfigFile(), Must(yaml.Marshal(root))(hq.T), 0o600))
}

// ConfigFile is the path of the hub's config file.
func (hq *HQ) ConfigFile() string { return filepath.Join(hq.Dir, "config.yaml") }

// DataDir is the hub's data folder, unless a setting has moved it.
func (hq *HQ) DataDir() string { return filepath.Join(hq.Dir, "data") }

// Start starts a stopped hub, and returns once it is ready.
func (hq *HQ) Start() {
	hq.T.Helper()
	Check(hq.T, hq.TryStart())
}

// TryStart is Start for a hub that may refuse.
func (hq *HQ) TryStart() error {
	if hq.Program != "" {
		return hq.startProcess()
	}
	cfg, err := config.Load(hq.ConfigFile())
	if err != nil {
		return err
	}
	log, flush := hub.NewLog(&hq.log, cfg.Log)
	defer flush()
	hq.Hub, err = hub.Start(hq.T.Context(), cfg, "test", log)
	return err
}

// Stop stops the hub cleanly, if it runs.
func (hq *HQ) Stop() {
	hq.T.Helper()
	hq.Admin.HTTP.CloseIdleConnections()
	var err error
	switch {
	case hq.Hub != nil:
		err = hq.Hub.Stop()
	case hq.process != nil:
		err = hq.process.stop()
	}
	hq.Hub, hq.process = nil, nil
	if err != nil {
		hq.T.Errorf("stop the hub: %v", err)
	}
}

// Restart stops the hub cleanly and starts it again, with any settings changed.
func (hq *HQ) Restart(settings ...string) {
	hq.T.Helper()
	hq.Stop()
	hq.Set(settings...)
	hq.Start()
}

// Log is all that the hub has logged so far, over all its starts.
func (hq *HQ) Log() string { return hq.log.String() }

// FreeAddress returns a loopback address that nothing listens on. Its port lies
// below those that the system hands out, so it stays free while a hub restarts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(22000))
		if _, taken := handedOut.LoadOrStore(address, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			Check(t, listener.Close())
			return address
		}
	}
	t.Fatal("found no free port")
	return ""
}

var handedOut sync.Map

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
