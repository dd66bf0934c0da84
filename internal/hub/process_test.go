package hub_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/party"
)

func TestOneGrepTellsAnOrdersStoryAndNoSecret(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "log.level: debug")
	ctx, app, receiver := t.Context(), hq.PushApp("mini"), hq.NewReceiver()
	shop := hq.AddStore("riverside", client.StoreSettings{PushURL: new(receiver.URL + "/?key=url-secret")})
	const personal = "小林 on 13800001234"
	receiver.Answer(hubtest.Drop)
	hubtest.Must(app.Pay(ctx, "A-1", hubtest.PaymentFor("A-1")))(t)
	bad := hubtest.Tea("A-1", shop.ID)
	bad.Total = "1"
	hubtest.Refused(t, errOf(app.Place(ctx, bad)), 422, "invalid")
	for _, name := range []string{`\ud83d小林`, `\u小林`} { // as when a nickname is cut inside an emoji
		_, _, err := postRaw(t, app.Client, "/v1/orders", `{"id": "A-1", "customer": {"name": "`+name+`"}}`)
		if p := hubtest.Refused(t, err, 400, "malformed"); !strings.Contains(p.Detail, "/customer/name") || strings.Contains(p.Detail, "小") {
			t.Errorf("%s is refused with %s", name, p.Detail)
		}
	}
	app.PlaceUnpaid("A-1", shop.ID)
	app.PlaceUnpaid("A-1", shop.ID)
	hq.AwaitHistory("A-1", "attempt_failed")
	receiver.Answer(200)
	hq.AwaitHistory("A-1", "reached")
	hubtest.Must(app.Refund(ctx, "A-1", client.NewRefund{ID: "R-1", Amount: "1", Reason: personal}))(t)
	hubtest.Check(t, app.SettleRefund(ctx, "R-1", personal))
	hubtest.Must(app.Cancel(ctx, "A-1", personal))(t)
	hubtest.Refused(t, errOf(shop.Report(ctx, "A-1", client.Report{From: client.Paid, To: client.Accepted, Reason: personal})), 409, "status_conflict")
	hubtest.Must(app.Orders(ctx, url.Values{"q": {"13800001234"}}))(t)
	hubtest.Refused(t, errOf(app.As(app.Token+"x").Cancel(ctx, "A-1", "")), 401, "unauthorized")
	keys := hubtest.Must(hq.Admin.RotateApp(ctx, app.ID, time.Hour))(t)
	awaitDelivered(hq, party.App, app.ID)
	hq.Stop()

	hubtest.Await(t, "the last lines", func() bool { return strings.Count(hq.Log(), "by=app:mini ref=refund.due") == 2 })
	log := hq.Log()
	for _, line := range []string{
		"INFO msg=held", "INFO msg=refused", "INFO msg=created", "INFO msg=paid", "INFO msg=repeat", "WARN msg=attempt_failed", "INFO msg=reached",
		"INFO msg=delivered", "INFO msg=refund_due", "INFO msg=refund_settled", "INFO msg=cancelled", "ERROR msg=conflict",
	} {
		_, message, _ := strings.Cut(line, " ")
		if n := strings.Count(log, "level="+line+" order=A-1 "); n == 0 || n != strings.Count(log, message+" ") {
			t.Errorf("%d lines have %s with the order's id, of %d", n, line, strings.Count(log, message+" "))
		}
	}
	for _, secret := range []string{"小林", "13800001234", "url-secret", hubtest.AdminToken, app.Token, app.Secret, shop.Token, shop.Secret, keys.Token, keys.SigningSecret} {
		hubtest.Equal(t, "the log holds "+secret, strings.Contains(log, secret), false)
	}
}

func TestTheDataFolderIsPrivateAndTakesOneHub(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t)
	hq.App("mini").PlacePaid("A-1", hq.PullStore("riverside").ID)

	second := hubtest.Prepare(t, "data_dir: "+hq.DataDir())
	if err := second.TryStart(); err == nil || !strings.Contains(err.Error(), "is in use by another orderhub") {
		t.Fatalf("a second hub on the folder gave %v", err)
	}
	hubtest.Check(t, filepath.Walk(hq.DataDir(), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		return err
	}))
	hq.Stop()
	second.Start()
	hubtest.Equal(t, "status", second.Order("A-1").Status, client.Paid)
}

func TestACleanStopFinishesWhatItTook(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "delivery.timeout: 1m")
	ctx, app, shop, puller := t.Context(), hq.App("mini"), hq.PushStore("riverside"), hq.PullStore("hilltop")
	stopping := hq.Hub.Stopping
	shop.AnswerWith(func(*http.Request, client.Event) int {
		<-stopping.Done()
		return 200
	})
	app.PlacePaid("pushed", shop.ID)
	var calls errgroup.Group
	calls.Go(func() error { return errOf(puller.Feed(ctx, time.Minute)) })

	// The hub asks for the body once it has taken the call, and gets it only when the stop has begun.
	conn := hubtest.Must(net.Dial("tcp", strings.TrimPrefix(hq.URL, "http://")))(t)
	defer conn.Close()
	body, answers := orderWith(), bufio.NewReader(conn)
	hubtest.Must(fmt.Fprintf(conn, "POST /v1/orders HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", app.Token, len(body)))(t)
	expect := func(want int) error {
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			return err
		}
		hubtest.Equal(t, "status", answer.StatusCode, want)
		return answer.Body.Close()
	}
	hubtest.Check(t, expect(100))
	calls.Go(func() error {
		<-stopping.Done()
		return errors.Join(errOf(io.WriteString(conn, body)), expect(201))
	})
	hubtest.Await(t, "the push and the wait to be under way", func() bool {
		return len(shop.Attempts("", "")) > 0 && !hubtest.Must(hq.Hub.Stores.Get(puller.ID))(t).LastSeen.IsZero()
	})

	hq.Restart()
	hubtest.Check(t, calls.Wait())
	hubtest.Equal(t, "the order that came during the stop", hq.Order("A-1").Status, client.Unpaid)
	hubtest.Equal(t, "the push is on record", len(hq.History("pushed", "reached")), 1)
	hubtest.Equal(t, "pushes", len(shop.Attempts("", "")), 1)
}

// This one is not parallel, because it counts the goroutines of the whole process.
func TestAStopLeavesNoGoroutine(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Run("a hub with work waiting", func(t *testing.T) {
		hq := hubtest.Start(t, "orders.pay_within: 30s")
		app, failing, puller := hq.PushApp("mini"), hq.PushStore("riverside"), hq.PullStore("hilltop")
		failing.Answer(500)
		app.PlaceUnpaid("A-1", failing.ID)
		app.PlacePaid("A-2", failing.ID)
		app.PlacePaid("A-3", puller.ID)
		hubtest.Must(app.Pay(t.Context(), "A-4", hubtest.PaymentFor("A-4")))(t)
		takeEvents(t, puller, 1)
		hq.AwaitHistory("A-2", "attempt_failed")

		blocked := hubtest.Prepare(t, "listen: "+strings.TrimPrefix(hq.URL, "http://"))
		if err := blocked.TryStart(); err == nil || !strings.HasPrefix(err.Error(), "listen: ") {
			t.Errorf("a start on a port in use gave %v", err)
		}
	})
	var left error
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); {
		if left = goleak.Find(before); left == nil {
			return
		}
	}
	t.Error(left)
}

func TestWithACertificateTheHubSpeaksOnlyTLS(t *testing.T) {
	t.Parallel()
	settings, trusting := hubtest.Certificate(t)
	hq := hubtest.Start(t, settings...)

	secure := &client.Client{BaseURL: hq.Hub.URL, Token: hubtest.AdminToken, HTTP: &http.Client{Transport: &http.Transport{TLSClientConfig: trusting, DisableKeepAlives: true}}}
	hubtest.Must(secure.PutStore(t.Context(), "riverside", client.StoreSettings{}))(t)
	hubtest.Refused(t, client.New(hq.URL, "").Ready(t.Context()), 400, "")
	hubtest.Equal(t, "health", hubtest.Must(hq.Run("health"))(t), "ready\n")
}

func TestCheckHealthAndVersion(t *testing.T) {
	t.Parallel()
	hq := hubtest.Start(t, "orders.pay_within: 7m")
	fails := func(command, want string) {
		t.Helper()
		if output, err := hq.Run(command); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s gave %v and %q, want a failure with %q", command, err, output, want)
		}
	}
	hubtest.Equal(t, "health", hubtest.Must(hq.Run("health"))(t), "ready\n")
	for _, path := range []string{"/healthz", "/readyz"} {
		hubtest.Equal(t, "HEAD "+path+", as monitors ask", hubtest.Must(hq.Admin.As("").Do(t.Context(), http.MethodHead, path, nil, nil))(t), 200)
	}
	printed := hubtest.Must(hq.Run("check"))(t)
	hubtest.Equal(t, "check shows a setting", strings.Contains(printed, "pay_within: 7m"), true)
	hubtest.Equal(t, "check shows the token", strings.Contains(printed, hubtest.AdminToken), false)
	fails("serve", "is in use by another orderhub")

	hq.Stop()
	fails("health", "the hub does not answer")
	hq.Set("orders.pay_witin: 1m")
	fails("check", "pay_witin")
	fails("serve", "pay_witin")
	hubtest.Equal(t, "version", strings.HasPrefix(string(hubtest.Must(exec.Command(hubtest.Binary(t), "version").Output())(t)), "orderhub dev ("), true)
}
