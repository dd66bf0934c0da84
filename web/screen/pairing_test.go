package screen_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/text/width"

	"orderhub/internal/client"
	"orderhub/internal/db"
	"orderhub/internal/hubtest"
	"orderhub/order"
	"orderhub/web/screen"
)

func (d device) typeCode(code string) int {
	status, _ := d.submit(screen.Path, url.Values{"code": {code}})
	return status
}

func TestAnInvitationPairsOneDeviceWithinItsHour(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	first, second := newDevice(c.HQ), newDevice(c.HQ)
	invitation := c.invite(riverside, screen.Kitchen)

	hubtest.Must(second.get(invitation.Link))(t)
	hubtest.Equal(t, "screens after a chat program's preview", len(c.screens(riverside)), 0)
	hubtest.Equal(t, "the code in wide letters", first.typeCode(" "+width.Widen.String(strings.ToLower(invitation.Code))), http.StatusOK)
	hubtest.Equal(t, "the code again", second.typeCode(invitation.Code), http.StatusGone)
	status, _ := second.submit(invitation.Link, nil)
	hubtest.Equal(t, "the link after the code", status, http.StatusGone)

	old := c.invite(riverside, screen.Board)
	hubtest.Check(t, c.Hub.DB.Write(func(tx *db.Tx) error {
		return tx.Exec("UPDATE screen_invitations SET ends_at = ends_at - ?", screen.InvitationLasts.Milliseconds())
	}))
	hubtest.Equal(t, "an expired code", second.typeCode(old.Code), http.StatusGone)
	hubtest.Equal(t, "screens", len(c.screens(riverside)), 1)

	c.Restart()
	hubtest.Must(first.get(kitchen + "/state"))(t)
	for _, secret := range []string{invitation.Code, strings.TrimPrefix(invitation.Link, "/screen/pair/"), first.cookies()[0].Value} {
		hubtest.Equal(t, "a secret is in the log", strings.Contains(c.Log(), secret), false)
	}
}

func TestTriesOfACodeAreLimited(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	d, invitation := newDevice(c.HQ), c.invite(riverside, screen.Kitchen)
	tries := 0
	for ; d.typeCode("0000-0000") == http.StatusGone; tries++ {
		if tries > 20 {
			t.Fatal("wrong codes are never refused")
		}
	}
	hubtest.Equal(t, "ten tries are allowed", tries >= 10, true)
	status, _ := d.submit(invitation.Link, nil)
	hubtest.Equal(t, "the link meanwhile", status, http.StatusOK)
}

func TestBadInvitationsNameTheCause(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	for cause, bad := range map[string]struct {
		store string
		kind  screen.Kind
		name  string
	}{"nowhere": {"nowhere", screen.Board, ""}, "kind": {riverside, "till", ""}, "name": {riverside, screen.Board, strings.Repeat("x", 501)}} {
		if _, err := c.Hub.Screens.Invite(order.Hub, bad.store, bad.kind, bad.name); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error that names %s", err, cause)
		}
	}
}

func (d device) cookies() []*http.Cookie {
	return d.HTTP.Jar.Cookies(hubtest.Must(url.Parse(d.BaseURL + screen.Path))(d.t))
}

// expectShutOut checks every call of riverside's kitchen screen.
func (d device) expectShutOut() {
	d.t.Helper()
	_, err := d.get(kitchen + "/state")
	hubtest.Refused(d.t, err, http.StatusUnauthorized, "not_paired")
	for _, call := range []string{"shown", "move", "dismiss", "pause"} {
		hubtest.Refused(d.t, d.post(kitchen+"/"+call, "{}"), http.StatusUnauthorized, "not_paired")
	}
	if page := hubtest.Must(d.get(kitchen))(d.t); !strings.Contains(page, "Set up this screen") {
		d.t.Errorf("the kitchen's page is not the pairing form:\n%s", page)
	}
}

func TestAScreenHasOnlyItsOwnStoreAndKind(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	c.AddStore("station", client.StoreSettings{Receiver: "screen"})
	own, neighbour, wall := c.pair(riverside, screen.Kitchen), c.pair("station", screen.Kitchen), c.pair(riverside, screen.Board)
	c.app.PlacePaid("theirs", "station")
	c.app.PlaceUnpaid("unpaid", riverside)
	c.app.PlacePaid("ours", riverside)
	c.app.PlacePaid("gone", riverside)
	hubtest.Must(c.app.Cancel(t.Context(), "gone", ""))(t)
	ours := own.awaitState("both events", func(s state) bool { return len(s.Events) == 2 })
	hubtest.Equal(t, "cards", len(ours.Cards), 2)

	const station = "/screen/kitchen/station"
	theirs := hubtest.Must(neighbour.get(station + "/state"))(t)
	hubtest.Equal(t, "the neighbour sees its order", strings.Contains(theirs, `"theirs"`), true)
	hubtest.Equal(t, "the neighbour sees ours", strings.Contains(theirs, `"ours"`) || strings.Contains(theirs, `"gone"`), false)
	hubtest.Refused(t, neighbour.post(station+"/move", `{"order": "ours", "from": "paid", "to": "ready"}`), http.StatusNotFound, "not_found")
	hubtest.Refused(t, own.post(kitchen+"/move", `{"order": "unpaid", "from": "paid", "to": "ready"}`), http.StatusNotFound, "not_found")
	hubtest.Check(t, neighbour.post(station+"/shown", eventsBody(ours.Events)))
	hubtest.Check(t, neighbour.post(station+"/dismiss", eventsBody(ours.Events)))
	hubtest.Equal(t, "events that wait", c.waiting(), 2)
	own.awaitState("the cancellation to stay", func(s state) bool { return len(s.Cards) == 2 })

	newDevice(c.HQ).expectShutOut()
	for _, d := range []device{neighbour, wall} {
		d.expectShutOut()
		renamed := &http.Cookie{Name: own.cookies()[0].Name, Value: d.cookies()[0].Value, Path: screen.Path}
		d.HTTP.Jar.SetCookies(hubtest.Must(url.Parse(c.URL))(t), []*http.Cookie{renamed})
		d.expectShutOut()
	}

	id := c.screens(riverside)[0].ID
	hubtest.Check(t, c.Hub.Screens.Revoke(order.Hub, "station", id))
	hubtest.Must(own.get(kitchen + "/state"))(t)
	hubtest.Check(t, c.Hub.Screens.Revoke(order.Hub, riverside, id))
	own.expectShutOut()
	hubtest.Must(wall.get(board + "/state"))(t)
}

func TestAnotherSiteCannotTap(t *testing.T) {
	t.Parallel()
	c := openChain(hubtest.Start(t))
	d := c.pair(riverside, screen.Kitchen)
	request := hubtest.Must(http.NewRequest(http.MethodPost, c.URL+kitchen+"/pause", strings.NewReader(`{"paused": true}`)))(t)
	request.Header.Set("Sec-Fetch-Site", "cross-site")
	response, err := d.HTTP.Do(request)
	hubtest.Check(t, err)
	defer response.Body.Close()
	hubtest.Equal(t, "status", response.StatusCode, http.StatusForbidden)
}
