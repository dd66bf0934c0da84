package hub_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/internal/hubtest/fakealert"
)

// alertedHQ is a hub that mails its alerts, with one app.
type alertedHQ struct {
	*hubtest.HQ
	mail *fakealert.MailServer
	app  *hubtest.Party
}

func startAlerted(t *testing.T, settings ...string) alertedHQ {
	return startAlertedWith(t, hubtest.Start, settings...)
}

func startAlertedWith(t *testing.T, start func(testing.TB, ...string) *hubtest.HQ, settings ...string) alertedHQ {
	t.Helper()
	mail := fakealert.NewMailServer(t, "none")
	c := mail.Config()
	hq := start(t, append([]string{
		"alerts.group_wait: 20ms", "alerts.email.host: " + c.Host, fmt.Sprint("alerts.email.port: ", c.Port), "alerts.email.tls: none",
		"alerts.email.username: " + c.Username, "alerts.email.password: " + c.Password,
		"alerts.email.from: " + c.From, "alerts.email.to: [" + fakealert.MailOps + "]",
	}, settings...)...)
	return alertedHQ{hq, mail, hq.App("mini")}
}

func robotSettings(robot *fakealert.Robot) []string {
	c := robot.Config()
	return []string{"alerts.dingtalk.url: " + c.URL, "alerts.dingtalk.secret: " + c.Secret, "alerts.dingtalk.keyword: " + c.Keyword}
}

func holdsAllParts(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// mailsWith returns the mails that hold all of parts.
func (hq alertedHQ) mailsWith(parts ...string) (texts []string) {
	for _, m := range hq.mail.Mails() {
		if text := m.Subject + "\n" + m.Body; holdsAllParts(text, parts) {
			texts = append(texts, text)
		}
	}
	return texts
}

func (hq alertedHQ) awaitMail(parts ...string) string {
	hq.T.Helper()
	hubtest.Await(hq.T, "a mail with "+strings.Join(parts, " and "), func() bool { return len(hq.mailsWith(parts...)) > 0 })
	return hq.mailsWith(parts...)[0]
}

func (hq alertedHQ) answerTo(method, path string) string {
	hq.T.Helper()
	var body []byte
	hubtest.Must(hq.Admin.Do(hq.T.Context(), method, path, nil, &body))(hq.T)
	return string(body)
}

func (hq alertedHQ) deadLetters() []client.DeadLetter {
	hq.T.Helper()
	return hubtest.Must(hq.Admin.DeadLetters(hq.T.Context()))(hq.T)
}

func (hq alertedHQ) awaitDeadLetter(order string) (d client.DeadLetter) {
	hq.T.Helper()
	hubtest.Await(hq.T, "a dead letter of "+order, func() bool {
		for _, d = range hq.deadLetters() {
			if d.Order == order {
				return true
			}
		}
		return false
	})
	return d
}

func (hq alertedHQ) awaitState(store, state string) {
	hq.T.Helper()
	hubtest.Await(hq.T, store+" to be "+state, func() bool {
		return hubtest.Must(hq.Admin.Store(hq.T.Context(), store))(hq.T).State == state
	})
}

// keepReading has a pull store take its events until the test ends.
func (hq alertedHQ) keepReading(shop *hubtest.Party) {
	var reading sync.WaitGroup
	reading.Go(func() {
		_ = shop.ReadFeed(hq.T.Context(), func(context.Context, client.Event) error { return nil }, nil)
	})
	hq.T.Cleanup(reading.Wait)
}

// placeLimited places a paid order whose order.paid has its own limits.
func (hq alertedHQ) placeLimited(id, store string, limits client.Limits) {
	hq.T.Helper()
	o := hubtest.PaidTea(id, store)
	o.Limits = &limits
	hubtest.Must(hq.app.Place(hq.T.Context(), o))(hq.T)
}
