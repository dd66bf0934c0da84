package hub_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"orderhub/alert"
	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/fakealert"
	"orderhub/web"
)

func TestABacklogShowsInStatusAndMetricsAndAlerts(t *testing.T) {
	t.Parallel()
	hq := startAlerted(t, "alerts.backlog: 4")
	slow, quick := hq.PullStore("slow"), hq.PushStore("quick")
	hq.app.PlacePaid("B-1", quick.ID)
	hq.AwaitHistory("B-1", "reached")
	quick.Move("B-1", client.Paid, client.Accepted)
	for i := range 4 {
		hq.app.PlacePaid(fmt.Sprint("A-", i), slow.ID)
	}
	hq.awaitMail("piling up", "slow", "4 messages waiting", "A-0")
	hubtest.Await(t, "the mail to be noted", func() bool { return hq.Status().Alerts.Channels[0].Waiting == 0 })

	status := hq.Status()
	queue := status.Queues[slices.IndexFunc(status.Queues, func(q web.QueueStatus) bool { return q.Name == "push.slow" })]
	shop := status.Stores[slices.IndexFunc(status.Stores, func(s web.StoreStatus) bool { return s.ID == "slow" })]
	if queue.Depth != 4 || queue.OldestAgeSeconds <= 0 || shop.Depth != 4 || shop.OldestAgeSeconds <= 0 ||
		status.Orders.Open["paid"] != 4 || status.Alerts.Open != 1 || status.Alerts.NoChannel || !status.Database.Writable {
		t.Errorf("got %+v", status)
	}
	metrics := hq.answerTo(http.MethodGet, "/metrics")
	for _, want := range []string{
		`queue_depth{queue="push.slow"} 4`, `queue_depth{queue="push.quick"} 0`, `queue_oldest_age_seconds{queue="push.quick"} 0`,
		`store_state{state="open",store="slow"} 1`, `store_state{state="offline",store="slow"} 0`,
		`orders_total{status="unpaid"} 5`, `orders_total{status="paid"} 5`, `orders_open{status="accepted"} 1`,
		`order_step_seconds_count{step="reached"} 1`, `order_step_seconds_count{step="accepted"} 1`,
		`pushes_total{queue="push.quick",result="ok"} 1`, `push_seconds_count{route="push"} 1`,
		`alerts_open{cause="backlog"} 1`, `alert_sends_total{channel="email",result="ok"} 1`, `database_writable 1`,
	} {
		if !strings.Contains(metrics, "\norderhub_"+want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
	manual := string(hubtest.Must(os.ReadFile(filepath.Join(hubtest.Root(), "docs", "monitoring.md")))(t))
	names := func(text, pattern string) (all []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			all = append(all, strings.TrimSuffix(match[1], "_bucket"))
		}
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	hubtest.Equal(t, "metrics in the manual", fmt.Sprint(names(manual, `\borderhub_([a-z_]+)`)), fmt.Sprint(names(metrics, `# TYPE orderhub_(\w+)`)))
	for _, path := range []string{"/v1/status", "/metrics"} {
		_, err := quick.Do(t.Context(), http.MethodGet, path, nil, nil)
		hubtest.Refused(t, err, http.StatusForbidden, "forbidden")
	}

	hq.keepReading(slow)
	hq.awaitMail("Backlog cleared")
}

func TestStatusAndCheckSayWhenNoChannelIsSet(t *testing.T) {
	t.Parallel()
	hq := alertedHQ{HQ: hubtest.Start(t)}
	status, checked := hq.Status(), hubtest.Must(hq.Run("check"))(t)
	for _, said := range []string{strings.Join(status.Warnings, " "), checked} {
		if !strings.Contains(said, "no alert channel") || !status.Alerts.NoChannel {
			t.Errorf("got %q and %+v", said, status.Alerts)
		}
	}
}

func TestFailingChannelsShowTheirAnswerButNoSecretAndRaiseNothing(t *testing.T) {
	t.Parallel()
	const password, heartbeat, pushKey = "a-wrong-password", "heartbeat-key", "push-key"
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(hangsUp.Close)
	hq := startAlerted(t, "log.level: debug", "delivery.max_deliver: 1", "alerts.email.password: "+password,
		"alerts.heartbeat_url: "+hangsUp.URL+"/"+heartbeat, "alerts.dingtalk.secret: "+fakealert.RobotSecret,
		"alerts.dingtalk.url: "+hangsUp.URL+"/robot/send?access_token="+fakealert.RobotToken)
	shop := hq.AddStore("riverside", client.StoreSettings{PushURL: new(hangsUp.URL + "/?key=" + pushKey)})
	hq.app.PlacePaid("A-1", shop.ID)
	hq.awaitDeadLetter("A-1")
	hubtest.Await(t, "each failure in the status", func() bool {
		a := hq.Status().Alerts
		return a.Heartbeat.LastError != "" && !slices.ContainsFunc(a.Channels, func(c alert.ChannelStatus) bool { return c.LastError == "" || c.Waiting != 1 })
	})
	tested := hq.answerTo(http.MethodPost, "/v1/alerts/test")
	if !holdsAllParts(tested, []string{"535", "reach DingTalk"}) || strings.Contains(tested, `"ok":true`) {
		t.Errorf("got %s", tested)
	}
	hubtest.Equal(t, "incidents", len(hq.OpenAlerts("")), 1)

	shown := tested + hq.answerTo(http.MethodGet, "/v1/status") + hq.answerTo(http.MethodGet, "/v1/alerts") + hq.answerTo(http.MethodGet, "/metrics")
	hq.Restart("alerts.email.password: " + fakealert.MailPassword)
	shown += hq.awaitMail("Dead letters", "A-1") + hq.Log()
	for _, secret := range []string{
		password, fakealert.MailPassword, fakealert.RobotToken, fakealert.RobotSecret, "robot/send", heartbeat, pushKey,
		hubtest.AdminToken, shop.Token, shop.Secret, "小林", "13800001234",
	} {
		if strings.Contains(shown, secret) {
			t.Errorf("%q was shown or logged", secret)
		}
	}
}
