package channel

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"orderhub/internal/config"
	"orderhub/internal/hubtest/fakealert"
)

var notice = Message{ID: "1", Title: "河畔店 is offline", Body: "Order A-1001 is waiting.\n.\nCall the store."}

func unpaced(c config.DingTalk) *dingTalk {
	d := newDingTalk(c)
	d.gap = 0
	return d
}

// inMemory reaches a robot without a socket, so that a test can run in fake time.
type inMemory struct{ robot *fakealert.Robot }

func (m inMemory) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	m.robot.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func paced(robot *fakealert.Robot) *dingTalk {
	d := newDingTalk(robot.Config())
	d.client.Transport = inMemory{robot}
	return d
}

func mustSend(t *testing.T, c Channel, m Message) {
	t.Helper()
	if err := c.Send(t.Context(), m); err != nil {
		t.Fatal(err)
	}
}

// wantFailure checks that err gives the advice, and none of the secrets.
func wantFailure(t *testing.T, err error, advice string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), advice) {
		t.Fatalf("got error %v, want one with %q", err, advice)
	}
	for _, secret := range []string{fakealert.RobotToken, fakealert.RobotSecret, fakealert.MailPassword, "access_token"} {
		if strings.Contains(err.Error(), secret) {
			t.Errorf("the error shows %s: %v", secret, err)
		}
	}
}

func TestConfigured(t *testing.T) {
	t.Parallel()
	c := config.Default().Alerts
	if got := Configured(c); len(got) != 0 {
		t.Errorf("the defaults give %d channels", len(got))
	}
	c.DingTalk.URL, c.Email.Host = "http://127.0.0.1", "127.0.0.1"
	if got := Configured(c); len(got) != 2 || got[0].Name() != "dingtalk" || got[1].Name() != "email" {
		t.Errorf("got %v", got)
	}
}

func TestDingTalkSigningVector(t *testing.T) {
	t.Parallel()
	// A stale signature that was pasted along with the address is replaced.
	u := &url.URL{RawQuery: "access_token=T&timestamp=1&sign=old"}
	signDingTalk(u, "SECexample", time.UnixMilli(1700000000002))
	want := "access_token=T&sign=YT7%2FFZACkFUlBiZXsLLxEy2viBHwqjxxCGDe%2B4v2PGc%3D&timestamp=1700000000002"
	if u.RawQuery != want {
		t.Errorf("got %s, want %s", u.RawQuery, want)
	}
}

func TestDingTalkPostsTextWithKeywordAndMentions(t *testing.T) {
	t.Parallel()
	robot := fakealert.NewRobot(t)
	mustSend(t, unpaced(robot.Config()), Message{Title: "河畔店", Body: `[pay](http://x) <b> "@13811112222"` + "\x1b\xff"})

	post := robot.Posts()[0]
	want := "[" + fakealert.RobotKeyword + "] 河畔店\n" + `[pay](http://x) <b> "@13811112222" ?` + "\n@" + fakealert.RobotMobile
	if post.Text != want || !slices.Equal(post.Mentioned, []string{fakealert.RobotMobile}) {
		t.Errorf("got %q mentioning %v, want %q", post.Text, post.Mentioned, want)
	}
}

func TestDingTalkMaxBytesFitsAnyText(t *testing.T) {
	t.Parallel()
	robot := fakealert.NewRobot(t)
	d := unpaced(robot.Config())
	for _, unit := range []string{`"`, `\`, "\n", "\x00", "<", "\u2028", "\xffa", "茶", "🧋"} {
		mustSend(t, d, Message{Body: strings.Repeat(unit, d.MaxBytes()/len(unit))})
	}
	wantFailure(t, d.Send(t.Context(), Message{Body: strings.Repeat(`"`, d.MaxBytes()+1)}), "over DingTalk's limit")
	if got := robot.Refusals(); len(got) != 0 {
		t.Errorf("the robot refused with %v", got)
	}
}

func TestDingTalkSaysWhatToFix(t *testing.T) {
	t.Parallel()
	for advice, spoil := range map[string]func(*config.DingTalk, *fakealert.Robot){
		"sign not match":          func(c *config.DingTalk, _ *fakealert.Robot) { c.Secret = "SECother" },
		"alerts.dingtalk.secret":  func(c *config.DingTalk, _ *fakealert.Robot) { c.Secret = "" },
		"keywords not in content": func(c *config.DingTalk, _ *fakealert.Robot) { c.Keyword = "" },
		"copy its webhook":        func(c *config.DingTalk, _ *fakealert.Robot) { c.URL += "0" },
		"is not a URL":            func(c *config.DingTalk, _ *fakealert.Robot) { c.URL += "\n" },
		"busy":                    func(_ *config.DingTalk, r *fakealert.Robot) { r.Fail(-1) },
		"switched off":            func(_ *config.DingTalk, r *fakealert.Robot) { r.Fail(400102) },
		"errcode 777":             func(_ *config.DingTalk, r *fakealert.Robot) { r.Fail(777) },
	} {
		t.Run(advice, func(t *testing.T) {
			t.Parallel()
			robot := fakealert.NewRobot(t)
			c := robot.Config()
			spoil(&c, robot)
			wantFailure(t, unpaced(c).Send(t.Context(), notice), advice)
		})
	}
}

func TestDingTalkTakesOnlyErrcodeZeroAsSuccess(t *testing.T) {
	t.Parallel()
	elsewhere := fakealert.NewRobot(t)
	answer := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) }
	}
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		advice  string
	}{
		"no errcode":  {answer(`{"errmsg":"ok"}`), "not a DingTalk robot's"},
		"portal page": {answer(`<html>Log in to the Wi-Fi</html>`), "not a DingTalk robot's"},
		"echo":        {answer(`{"errcode":300005,"errmsg":"no ` + fakealert.RobotToken + `"}`), "no (hidden)"},
		"hang-up":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "reach DingTalk"},
		"redirect": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.Config().URL+"&"+r.URL.RawQuery, http.StatusTemporaryRedirect)
		}, "HTTP 307"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(test.handler)
			defer server.Close()
			c := elsewhere.Config()
			c.URL = server.URL + "/robot/send?access_token=" + fakealert.RobotToken
			wantFailure(t, unpaced(c).Send(t.Context(), notice), test.advice)
		})
	}
}

func TestDingTalkStaysUnderTheRateAcrossCallersAndRestarts(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		robot := &fakealert.Robot{}
		d := paced(robot)
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() { _ = d.Send(t.Context(), notice) })
		}
		callers.Wait()
		for range 50 {
			mustSend(t, paced(robot), notice)
		}
		if got := len(robot.Posts()); got != 100 {
			t.Fatalf("got %d posts, want 100; refusals: %v", got, robot.Refusals())
		}

		// The robot would have noticed a faster sender.
		d.gap = 3 * time.Second
		for range 20 {
			_ = d.Send(t.Context(), notice)
		}
		if !slices.Contains(robot.Refusals(), 130101) {
			t.Error("20 messages in a minute did not get the robot blocked")
		}
	})
}

func TestDingTalkIsSilentWhileBlocked(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		robot := &fakealert.Robot{}
		d := paced(robot)
		robot.Fail(130101)
		first, ok := errors.AsType[*WaitError](d.Send(t.Context(), notice))
		if !ok || first.Wait <= 10*time.Minute {
			t.Fatalf("got %#v, want a wait of over 10 minutes", first)
		}
		robot.Fail(0)

		time.Sleep(9 * time.Minute)
		second, ok := errors.AsType[*WaitError](d.Send(t.Context(), notice))
		if !ok || second.Wait != first.Wait-9*time.Minute || len(robot.Posts()) != 0 {
			t.Fatalf("got %#v and %d posts, want the rest of the wait and none", second, len(robot.Posts()))
		}
		time.Sleep(second.Wait)
		mustSend(t, d, notice)
	})
}

func TestDingTalkStopsWaitingWithItsContext(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		robot := &fakealert.Robot{}
		d := paced(robot)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var callers sync.WaitGroup
		for range 2 {
			callers.Go(func() {
				if err := d.Send(ctx, notice); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("got %v", err)
				}
			})
		}
		callers.Wait()
		mustSend(t, d, notice)
		if got := len(robot.Posts()); got != 1 {
			t.Errorf("got %d posts, want 1", got)
		}
	})
}
