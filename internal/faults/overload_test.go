package faults

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hubtest"
)

var crowdFlag = flag.Int("crowd", 3000, "callers at once in the overload test; the writer's queue holds 1,024")

const memoryLimit = 400 << 20

// accepted places a new order. The only refusal that it puts up with is 503 with Retry-After.
func accepted(t *testing.T, app *client.Client, o client.NewOrder) bool {
	body, _ := json.Marshal(o) // it holds only text and numbers
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, app.BaseURL+"/v1/orders", bytes.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+app.Token)
	response, err := app.HTTP.Do(request)
	if err != nil {
		t.Errorf("order %s: %v", o.ID, err)
		return false
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	putOff := response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") == "1"
	if err != nil || !putOff && response.StatusCode != http.StatusCreated {
		t.Errorf("order %s: %v, %s, %v: %s", o.ID, err, response.Status, response.Header, answer)
	}
	return response.StatusCode == http.StatusCreated
}

func TestACrowdIsPutOffAndThenServed(t *testing.T) {
	t.Parallel()
	hq := hubtest.StartBinary(t, "log.level: error")
	hq.Admin.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: *crowdFlag}, Timeout: patience}
	app, shop := hq.App("mini"), hq.PullStore("riverside")

	// The writer is held up until the first refusal, so that even the fastest machine is overloaded.
	var crowd sync.WaitGroup
	var refusals atomic.Int64
	hubtest.Check(t, db.With(hq.Database(), "_txlock=immediate", func(conn *sql.DB) error {
		lock, err := conn.Begin()
		if err != nil {
			return err
		}
		for n := range *crowdFlag {
			crowd.Go(func() {
				// A refused order must have changed nothing, or its repeat would be no 201.
				for !t.Failed() && !accepted(t, app.Client, hubtest.PaidTea(fmt.Sprint("A-", n), shop.ID)) {
					refusals.Add(1)
					time.Sleep(time.Second)
				}
			})
		}
		hubtest.Await(t, "a refusal", func() bool { return refusals.Load() > 0 || t.Failed() })
		return lock.Rollback()
	}))
	crowd.Wait()

	peak, known := peakMemory(hq.PID())
	t.Logf("%d callers, %d refusals, at most %d MiB of memory (known on this system: %t)", *crowdFlag, refusals.Load(), peak>>20, known)
	if peak > memoryLimit {
		t.Errorf("the hub took %d MiB, want at most %d", peak>>20, memoryLimit>>20)
	}
	status := hubtest.Must(client.Call[struct{ Orders struct{ Open map[string]int } }](t.Context(), hq.Admin, http.MethodGet, "/v1/status", nil))(t)
	hubtest.Equal(t, "paid orders", status.Orders.Open[client.Paid], *crowdFlag)
}

func peakMemory(pid int) (bytes int, known bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // only Linux has it
	found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		return 0, false
	}
	kib, err := strconv.Atoi(string(found[1]))
	return kib << 10, err == nil
}
