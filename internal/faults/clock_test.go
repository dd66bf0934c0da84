package faults

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

var liveClockFlag = flag.Bool("live-clock", false,
	"move the clock under a running hub, not between its starts; this compiles all of it afresh, with a time package that can be set")

// clockBetweenStarts returns a way to make the clock jump. To a hub that starts,
// a clock that has gone forward is the same as stored times that have gone back.
func clockBetweenStarts(hq *hubtest.HQ) (jump func(time.Duration)) {
	return func(by time.Duration) {
		hq.Stop()
		hubtest.Execute(hq.T, hq.Database(), fmt.Sprintf(`
			UPDATE orders SET pay_by = pay_by - (%[1]d), since = since - (%[1]d), deadline = iif(deadline > 0, deadline - (%[1]d), 0);
			UPDATE messages SET since = since - (%[1]d), created_at = created_at - (%[1]d)`, by.Milliseconds()))
		hq.Start()
	}
}

// liveClock gives the hub, broker included, a wall clock that is off by the
// seconds that a file names. The machine's clock is left alone.
func liveClock(t *testing.T, hq *hubtest.HQ) (jump func(time.Duration)) {
	// A fixed path keeps the build in the cache.
	file := filepath.Join(filepath.Dir(hubtest.Binary(t)), "clock")
	const now = "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n"
	goRoot := strings.TrimSpace(string(hubtest.Must(exec.Command("go", "env", "GOROOT").Output())(t)))
	// Now also runs inside the scheduler, where it cannot read a file.
	hq.Program = buildWith(t, filepath.Join(goRoot, "src", "time", "time.go"), now, fmt.Sprintf(`
		var skew int
		func init() {
			go func() {
				for ; ; Sleep(5 * Millisecond) {
					text, _ := readFile(%q)
					skew, _ = atoi(text)
				}
			}()
		}
		%s sec += int64(skew)
	`, file, now))
	var skew time.Duration
	set := func() {
		hubtest.Check(t, os.WriteFile(file+".new", fmt.Append(nil, int(skew.Seconds())), 0o600))
		hubtest.Check(t, os.Rename(file+".new", file))
	}
	set()
	return func(by time.Duration) {
		skew += by
		set()
		hubtest.Await(t, "the hub's clock to jump", func() bool {
			response, err := hq.Admin.HTTP.Get(hq.URL + "/healthz")
			hubtest.Check(t, err)
			defer response.Body.Close()
			return (time.Until(hubtest.Must(http.ParseTime(response.Header.Get("Date")))(t)) - skew).Abs() < time.Hour
		})
	}
}

func TestAClockThatJumps(t *testing.T) {
	t.Parallel()
	const grace = 3 * time.Second
	hq, ctx := hubtest.Prepare(t, "orders.startup_grace: "+grace.String(), "intake.listen: "+hubtest.FreeAddress(t)), t.Context()
	jump := clockBetweenStarts(hq)
	if *liveClockFlag {
		jump = liveClock(t, hq)
	}
	hq.Start()
	app, till := hq.App("mini"), hq.NewReceiver() // which checks no signature, since that holds the hub's time
	hq.AddStore("riverside", client.StoreSettings{PushURL: &till.URL})
	queue := app.Queue()

	// Forward, past every deadline and age limit: none fires before a payment or a push has had its chance.
	till.Answer(http.StatusBadGateway)
	app.PlaceUnpaid("unpaid", "riverside")
	app.PlacePaid("waiting", "riverside")
	jumped := time.Now()
	jump(48 * time.Hour)
	till.Answer(http.StatusOK)
	till.AwaitEvent("waiting", "order.paid")
	hq.AwaitStatus("unpaid", client.Cancelled)
	if took := time.Since(jumped); took < grace {
		t.Errorf("the order was cancelled %s after the jump, within the grace of %s", took, grace)
	}

	// Back: no retry, new deadline or queued message waits for the lost time to pass again.
	till.Answer(http.StatusBadGateway)
	queue.Send("retried", hubtest.Envelope("create", hubtest.PaidTea("retried", "riverside")))
	hubtest.Await(t, "a failed push", func() bool { return len(till.Attempts("retried", "")) > 1 })
	jump(-96 * time.Hour)
	till.Answer(http.StatusOK)
	brief := hubtest.Tea("brief", "riverside")
	brief.PayWithin = "200ms"
	queue.Send(brief.ID, hubtest.Envelope("create", brief))
	till.AwaitEvent("retried", "order.paid")
	hq.AwaitStatus(brief.ID, client.Cancelled)

	hq.Restart()
	if *liveClockFlag {
		hubtest.Equal(t, "jumps in the log", strings.Count(hq.Log(), "the clock jumped"), 2)
	}
	hubtest.Equal(t, "the order that waited", hq.Order("waiting").Status, client.Paid)
	hubtest.Equal(t, "dead letters", len(hubtest.Must(hq.Admin.DeadLetters(ctx))(t)), 0)
	for _, i := range hq.OpenAlerts("") {
		hubtest.Equal(t, "an alert of "+string(i.Cause), i.Cause == alert.Unaccepted || i.Cause == alert.Stuck, true)
	}
}
