package bench_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"orderhub/internal/bench"
	"orderhub/internal/hubtest"
)

func TestCommandRunsLivesOnAThrowawayHub(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), hubtest.Binary(t), "bench", "--json",
		"--lives=40", "--warmup=0s", "--latency=0s", "--stores=3", "--offline=2", "--connections=4")
	temp := t.TempDir()
	var progress strings.Builder
	cmd.Env, cmd.Stderr = append(os.Environ(), "TMPDIR="+temp), &progress
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &progress)
	}

	var result bench.Result
	hubtest.Check(t, json.Unmarshal(out, &result))
	hubtest.Equal(t, "lives", result.Lives, 40)
	hubtest.Equal(t, "orders read back", result.Checked, bench.Checked{Completed: 40, TimedOut: 4, Offline: 10})
	hubtest.Equal(t, "files left behind", len(hubtest.Must(os.ReadDir(temp))(t)), 0)
}

func TestReadsAndPagesAreTimedOnStoredOrders(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), hubtest.Binary(t), "bench", "--json",
		"--stored=60", "--reads", "--pages=1", "--lives=5", "--warmup=0s", "--latency=0s", "--stores=2", "--connections=2").Output()
	hubtest.Check(t, err)

	var result bench.Result
	hubtest.Check(t, json.Unmarshal(out, &result))
	hubtest.Equal(t, "orders exported", result.Reads.Export.Rows, 65)
	for _, path := range []string{"/v1/orders?q=PHONE", "/orders/ID"} {
		if !slices.ContainsFunc(result.Reads.Calls, func(c bench.Call) bool { return c.Path == path && c.P50MS > 0 }) {
			t.Errorf("%s was not timed", path)
		}
	}
}

func TestLatencyThroughTheFeed(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	opts := bench.Options{Lives: 5, Latency: 20 * time.Millisecond, Stores: 2, Connections: 2, Feed: true}

	result := hubtest.Must(bench.Run(t.Context(), bench.Target{URL: hq.URL, AdminToken: hubtest.AdminToken}, opts, io.Discard))(t)

	if result.PushP50MS <= 0 || result.PushP99MS < result.PushP50MS {
		t.Errorf("p50 is %v ms and p99 %v ms", result.PushP50MS, result.PushP99MS)
	}
}

func TestWorkThatWasOnlyAnsweredFailsTheRun(t *testing.T) {
	t.Parallel()
	hub := httputil.NewSingleHostReverseProxy(hubtest.Must(url.Parse(hubtest.Start(t).URL))(t))
	dropsReports := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/status") {
			hub.ServeHTTP(w, r)
		}
	}))
	defer dropsReports.Close()

	_, err := bench.Run(t.Context(), bench.Target{URL: dropsReports.URL, AdminToken: hubtest.AdminToken},
		bench.Options{Lives: 3, Stores: 1, Connections: 1}, io.Discard)

	hubtest.WantError(t, err, "ended wrongly: status paid")
}

func TestAChainsOwnHubAndDataAreRefused(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	hq.PullStore("riverside")
	opts := bench.Options{Lives: 1, Stores: 1, Connections: 1}

	onHub := bench.Command{Options: opts, URL: hq.URL, AdminToken: hubtest.AdminToken}
	hubtest.WantError(t, onHub.Run(t.Context()), "a store of its own (riverside)")
	hubtest.Equal(t, "stores", len(hubtest.Must(hq.Admin.Stores(t.Context()))(t)), 1)

	data := t.TempDir()
	hubtest.Check(t, os.WriteFile(filepath.Join(data, "orderhub.db"), nil, 0o600))
	out, err := exec.CommandContext(t.Context(), hubtest.Binary(t), "bench", "--data-dir", data).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "files that no benchmark made") {
		t.Errorf("got %v: %s", err, out)
	}
}
