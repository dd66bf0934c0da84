package hub_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
)

func TestOnlyAnAppWithItsOwnTokenEntersTheQueue(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	for name, login := range map[string]nats.Option{
		"nobody":              nats.Name("anonymous"),
		"a wrong token":       nats.UserInfo("mini", "wrong"),
		"another app's token": nats.UserInfo("mini", hq.App("kiosk").Token),
		"a store":             nats.UserInfo(hq.shop.ID, hq.shop.Token),
		"an admin":            nats.UserInfo("mini", hubtest.AdminToken),
		"a token alone":       nats.Token(hq.app.Token),
		"the two swapped":     nats.UserInfo(hq.app.Token, "mini"),
	} {
		conn, err := nats.Connect(hq.QueueURL(), login, nats.Timeout(time.Minute))
		if conn.Close(); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
	hq.Stop()
	hubtest.Equal(t, "a token in the log", strings.Contains(hq.Log(), hq.app.Token), false)
}

func TestAnAppCanPublishItsOwnOrdersAndNothingElse(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	checkConfinement(t, hq, hq.app.Queue)
}

// checkConfinement has the app mini try all that it must not do to the app kiosk and to the stream.
func checkConfinement(t *testing.T, hq queuedHQ, dial func(...nats.Option) *hubtest.Queue) {
	t.Helper()
	hq.App("kiosk").PlaceUnpaid("theirs", hq.shop.ID)
	violations := make(chan error, 100)
	conn := dial(nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { violations <- err })).Conn()
	denied := func(subject string) {
		t.Helper()
		hubtest.Await(t, "the refusal of "+subject, func() bool { return len(violations) > 0 })
		if err := <-violations; !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
			t.Errorf("%s: got %v", subject, err)
		}
	}
	const theirs, purge, cancel = "orders.kiosk.theirs", "$JS.API.STREAM.PURGE.INTAKE", `{"op": "cancel"}`
	for _, subject := range []string{theirs, "orders.*.theirs", "orders.mini.a.b", purge, "$JS.API.STREAM.MSG.GET.INTAKE", "$SYS.REQ.USER.INFO", "_INBOX.x"} {
		hubtest.Check(t, conn.Publish(subject, []byte(cancel)))
		denied(subject)
	}
	for _, subject := range []string{">", "orders.>", "orders.mini.*", "$JS.>", "_INBOX_orderhub.>", "_R_.>"} {
		hubtest.Must(conn.SubscribeSync(subject))(t)
		denied(subject)
	}

	// The server answers on a reply subject with its own rights. An ack in the stream would be a dead letter.
	create := []byte(hubtest.Envelope("create", hubtest.Tea("own", hq.shop.ID)))
	for _, reply := range []string{theirs, purge, "$JS.API.STREAM.DELETE.INTAKE", "$JS.ACK.INTAKE.x.1.1.1.1.0"} {
		hubtest.Check(t, conn.PublishRequest("orders.mini.own", reply, create))
	}
	for _, header := range []nats.Header{
		{"Nats-Rollup": {"all"}},
		{"Nats-TTL": {"1s"}},
		{"Nats-Schedule": {"@at 2020-01-01T00:00:00Z"}, "Nats-Schedule-Target": {theirs}},
		{"Nats-Schedule-Next": {"purge"}, "Nats-Scheduler": {theirs}},
		{"Nats-Trace-Dest": {theirs}},
		{"Nats-Subject": {theirs}, "Nats-Sequence": {"1"}, "Nats-Request-Info": {`{"acc": "$G"}`}},
		{"Nats-Batch-Id": {"b"}, "Nats-Batch-Sequence": {"1"}},
		{"Nats-Pin-Id": {"mine"}},
	} {
		hubtest.Check(t, conn.PublishMsg(&nats.Msg{Subject: "orders.mini.own", Header: header, Data: create}))
	}
	hubtest.Must(conn.Request("orders.mini.theirs", []byte(cancel), time.Minute))(t) // is held for an order of its own
	hq.trade("after")
	hubtest.Equal(t, "the other app's order", hq.Order("theirs").Status, client.Unpaid)
	hubtest.Equal(t, "dead letters", fmt.Sprint(hq.deadLetters()), "[]")
	hubtest.Equal(t, "gaps", len(hq.OpenAlerts(alert.IntakeGap)), 0)
}

func TestAnAppHearsNothingOfAnother(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	kiosk := hq.App("kiosk").Queue().Conn()
	heard := hubtest.Must(kiosk.SubscribeSync("_INBOX.>"))(t)
	hubtest.Check(t, kiosk.Flush())
	hq.trade("A-1")
	hubtest.Check(t, kiosk.PublishRequest("orders.kiosk.K-1", "_INBOX.own", []byte(createPaid("K-1", hq.shop.ID))))
	hubtest.Equal(t, "the first that it hears", hubtest.Must(heard.NextMsg(time.Minute))(t).Subject, "_INBOX.own")
}

// The NATS client takes an empty message with a Status header for the server's own word, and gives up on broken headers.
func TestNoHeaderHoldsUpTheQueue(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	raw := hubtest.Must(net.Dial("tcp", strings.TrimPrefix(hq.QueueURL(), "nats://")))(t)
	defer raw.Close()
	hubtest.Check(t, raw.SetDeadline(time.Now().Add(time.Minute)))
	hubtest.Must(fmt.Fprintf(raw, "CONNECT {\"user\":\"mini\",\"pass\":%q,\"headers\":true,\"verbose\":false}\r\nSUB _INBOX.a 1\r\n", hq.app.Token))(t)
	answers := bufio.NewReader(raw)
	headers := []string{"Status: 100", "Status: 404", "Status: 503", "Status: 409\r\nDescription: Consumer Deleted", "no colon"}
	for i, header := range headers {
		header = "NATS/1.0\r\n" + header + "\r\n\r\n"
		hubtest.Must(fmt.Fprintf(raw, "HPUB orders.mini.H-%d _INBOX.a %d %[2]d\r\n%s\r\n", i, len(header), header))(t)
		for line := ""; !strings.Contains(line, `"seq"`); {
			line = hubtest.Must(answers.ReadString('\n'))(t)
		}
	}
	hq.awaitDeadLetter("H-4")
	hq.Restart() // looks at the last message that was handled
	hq.trade("A-1")
	hubtest.Equal(t, "dead letters", len(hq.deadLetters()), len(headers))
	hubtest.Equal(t, "interruptions", strings.Count(hq.Log(), "interrupted"), 0)
}

func TestAnAppIsDisconnectedWhenItsTokenEnds(t *testing.T) {
	t.Parallel()
	hq := startQueued(t)
	dial := func(token string) *hubtest.Queue {
		return hubtest.DialQueue(t, hq.QueueURL(), "mini", nats.UserInfo("mini", token), nats.NoReconnect())
	}
	putOut := func(q *hubtest.Queue) {
		t.Helper()
		hubtest.Await(t, "the app to be disconnected", q.Conn().IsClosed)
		if _, err := q.Conn().Opts.Connect(); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("connecting again gave %v", err)
		}
	}
	rotate := func(overlap time.Duration) *hubtest.Queue {
		return dial(hubtest.Must(hq.Admin.RotateApp(t.Context(), "mini", overlap))(t).Token)
	}
	hq.AddApp("mini", client.AppSettings{Receiver: "none"})
	bystander := hq.App("kiosk").Queue(nats.NoReconnect())

	first := dial(hq.app.Token)
	second := rotate(time.Hour)
	first.Create("A-1", hq.shop.ID)
	hq.AwaitStatus("A-1", client.Unpaid)
	third := rotate(300 * time.Millisecond)
	putOut(first)
	putOut(second)
	third.Pay("A-1")
	hq.AddApp("mini", client.AppSettings{Disabled: new(true)})
	putOut(third)
	hq.AwaitStatus("A-1", client.Paid)
	bystander.Create("K-1", hq.shop.ID)
}

func TestWithACertificateTheQueueTakesOnlyTLS(t *testing.T) {
	t.Parallel()
	settings, trusting := hubtest.Certificate(t)
	hq := hubtest.Start(t, "intake.listen: "+hubtest.FreeAddress(t))
	app, shop := hq.App("mini"), hq.PushStore("riverside")
	hq.Restart(settings...)

	app.Queue(nats.Secure(trusting)).Send("A-1", createPaid("A-1", shop.ID))
	shop.AwaitEvent("A-1", "order.paid")

	plain := hubtest.Must(net.Dial("tcp", strings.TrimPrefix(hq.QueueURL(), "nats://")))(t)
	defer plain.Close()
	hubtest.Must(fmt.Fprintf(plain, "CONNECT {\"user\":\"mini\",\"pass\":%q}\r\nPING\r\n", app.Token))(t)
	for lines := bufio.NewScanner(plain); lines.Scan(); {
		if lines.Text() == "PONG" {
			t.Fatal("a client without TLS was let in")
		}
	}
}
