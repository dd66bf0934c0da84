package agent

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"orderhub/internal/client"
	"orderhub/internal/hubtest"
	"orderhub/store/agent/printer/printertest"
)

// agentProcess is the real program, which a test can kill.
type agentProcess struct {
	shop    *teaShop
	command *exec.Cmd
	log     bytes.Buffer
}

func (p *agentProcess) start() {
	p.command = exec.Command(hubtest.Binary(p.shop.t), append([]string{"agent"}, p.shop.flags()...)...)
	p.command.Env = append(os.Environ(), "ORDERHUB_AGENT_TOKEN="+p.shop.store.Token)
	p.command.Stderr = &p.log
	check(p.shop.t, p.command.Start())
}

func (p *agentProcess) kill() {
	_ = p.command.Process.Kill() // fails only if it has ended
	_ = p.command.Wait()         // always "killed"
}

// tally counts a printer's pages by what they are of.
type tally struct {
	whole, unmarked map[string]int
	marked          int
}

var cupPattern = regexp.MustCompile(`(?m)^#(\d+)(?: +(\d/\d))?$`)

func count(p *printertest.Printer) tally {
	t := tally{whole: map[string]int{}, unmarked: map[string]int{}}
	for _, page := range p.Pages() {
		match := cupPattern.FindStringSubmatch(page.String())
		if match == nil {
			continue // it broke off above the number
		}
		key := strings.TrimSpace(match[1] + " " + match[2])
		if page.Whole {
			t.whole[key]++
		}
		if page.Has("POSSIBLE DUPLICATE") {
			t.marked++
		} else {
			t.unmarked[key]++
		}
	}
	return t
}

func TestEveryOrderGetsOneUnmarkedTicketThroughCrashes(t *testing.T) {
	t.Parallel()
	const orders, perRound, rounds = 500, 25, 20
	// One business day holds them all, whenever this runs, or numbers would repeat.
	s := newTeaShop(t, hubtest.StartBinary(t, "orders.day_starts: '"+dayStartFarFromNow(t)+"'"))
	agent := &agentProcess{shop: s}
	agent.start()
	t.Cleanup(func() {
		agent.kill()
		log := agent.log.String()
		for _, private := range []string{s.store.Token, "小林", "13800001234"} {
			if strings.Contains(log, private) {
				t.Errorf("the agent logged %q", private)
			}
		}
		if t.Failed() {
			t.Logf("the end of the agent's log:\n%s", log[max(0, len(log)-6000):])
		}
	})
	random := rand.New(rand.NewPCG(1, 2))
	runOut := func(p *printertest.Printer) {
		hubtest.Await(t, "the paper to end", func() bool { return p.Condition() == printertest.NoPaper })
	}
	awaitReceipts := func(n int) {
		hubtest.Await(t, fmt.Sprint(n, " receipts"), func() bool { return len(count(s.receipts).whole) >= n })
	}
	// A restart of the hub also ends the 30 s for which it holds back the
	// events that a killed agent had read.
	crashHub := func() {
		s.Kill()
		s.Start()
	}

	var wantReceipts, wantLabels []string
	for round := range rounds {
		// The round's orders queue up behind a ticket that has run out of paper.
		s.receipts.RunOutAfter(1 + random.IntN(10))
		s.labels.RunOutAfter(1 + random.IntN(3))
		for i := range perRound {
			o, cups := hubtest.Tea(fmt.Sprintf("T-%d-%d", round, i), "riverside"), 1+i%5/4
			o.Items[0].Quantity, o.Total = cups, fmt.Sprint(18*cups)
			o.Payment = &client.NewPayment{ID: o.ID, Amount: o.Total}
			number := hubtest.Must(s.app.Place(t.Context(), o))(t).Order.PickupNumber
			wantReceipts = append(wantReceipts, fmt.Sprint(number))
			for cup := range cups {
				wantLabels = append(wantLabels, fmt.Sprintf("%d %d/%d", number, cup+1, cups))
			}
		}
		runOut(s.receipts)
		if round%5 == 0 { // killed while the printers hold its pages
			agent.kill()
			crashHub()
			agent.start()
		}
		for _, p := range []*printertest.Printer{s.receipts, s.labels} {
			p.RunOutAfter(0)
			switch round % 4 {
			case 1:
				p.DropAfter(2 + random.IntN(40))
			case 2:
				p.DropAfterPage()
			case 3:
				p.PowerCycle()
			}
			p.Set(printertest.Working)
		}
		if round%5 == 2 { // both killed in full flow
			awaitReceipts(round*perRound + 2)
			agent.kill()
			agent.start()
			awaitReceipts(round*perRound + 4)
			crashHub()
		}
		awaitReceipts((round + 1) * perRound)
	}

	hubtest.Await(t, "every label", func() bool { return len(count(s.labels).whole) >= len(wantLabels) })
	hubtest.Await(t, "every order to be accepted", func() bool {
		return len(hubtest.Must(s.Admin.Orders(t.Context(), url.Values{"status": {client.Accepted}}))(t)) == orders
	})
	s.awaitAlert("")
	for p, want := range map[*printertest.Printer][]string{s.receipts: wantReceipts, s.labels: wantLabels} {
		got := count(p)
		hubtest.Equal(t, "different pages", len(got.whole), len(want))
		for _, key := range want {
			if got.whole[key] == 0 || got.unmarked[key] > 1 {
				t.Errorf("#%s came out whole %d times, and unmarked %d times", key, got.whole[key], got.unmarked[key])
			}
		}
		// A mark must stay rare to mean anything: each fault puts one page in doubt.
		const faults = rounds*3/4 + rounds*2/5
		if got.marked == 0 || got.marked > faults {
			t.Errorf("%d pages are marked after %d faults", got.marked, faults)
		}
		t.Logf("%d pages wanted, %d marked as possible duplicates", len(want), got.marked)
	}
}

func dayStartFarFromNow(t *testing.T) string {
	return time.Now().In(hubtest.Must(time.LoadLocation(shopZone))(t)).Add(12 * time.Hour).Format("15:04")
}
