package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"orderhub/internal/client"
)

// promise is one of the six that the hub makes.
type promise string

const (
	answeredMeansKept    promise = "1 answered means kept"
	repeatsChangeNothing promise = "2 repeats change nothing"
	moneyAddsUp          promise = "3 money adds up"
	inOrderUnblocked     promise = "4 in order, blocking nothing"
	nothingDropped       promise = "5 nothing is dropped silently"
	madeOnce             promise = "6 the kitchen makes it once"
)

// verdict collects the broken promises.
type verdict struct {
	mu     sync.Mutex
	broken map[promise][]string
}

func (v *verdict) breach(p promise, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.broken[p] = append(v.broken[p], fmt.Sprintf(format, args...))
}

var statuses = []string{client.Unpaid, client.Paid, client.Accepted, client.Preparing, client.Ready, client.Completed, client.Cancelled}

// rank only rises along an order's life.
func rank(status string) int { return slices.Index(statuses, status) }

// story is all that the apps and stores have been told about one order.
type story struct {
	plan
	verdict *verdict
	ended   chan struct{} // closed when its app has heard the last of it

	mu sync.Mutex
	// What answers and events have shown.
	versions  map[int]string // the status at each
	createdAt time.Time
	pickup    int
	results   map[string]string // by command: applied, refund_due or refused, where an answer said so

	eventIDs map[string]string // by receiver and what happened
	taken    map[string]bool   // by event id

	// The app's side.
	refused  string   // the id of an event that it has been offered and has yet to take
	heard    []string // statuses, in the order taken
	paidBack map[string]cents

	// The store's side.
	attempts     int
	storeVersion int
	made         int
	toldToStop   bool
}

func newStory(p plan, v *verdict) *story {
	return &story{
		plan: p, verdict: v, ended: make(chan struct{}), versions: map[int]string{}, results: map[string]string{},
		eventIDs: map[string]string{}, taken: map[string]bool{}, paidBack: map[string]cents{},
	}
}

func (s *story) breach(p promise, format string, args ...any) {
	s.verdict.breach(p, "%s (%s, %s, %s): %s", s.id, s.fate, s.app, s.store, fmt.Sprintf(format, args...))
}

// see holds one sight of the order against all earlier ones. The lock is held.
func (s *story) see(o client.Order) {
	if o.Version == 0 {
		return
	}
	for version, status := range s.versions {
		if version <= o.Version && rank(status) > rank(o.Status) || version >= o.Version && rank(status) < rank(o.Status) {
			s.breach(answeredMeansKept, "it was %s at version %d, and is %s at version %d", status, version, o.Status, o.Version)
		}
	}
	s.versions[o.Version] = o.Status
	if !s.createdAt.IsZero() && !s.createdAt.Equal(o.CreatedAt) {
		s.breach(answeredMeansKept, "it was created at %s, and again at %s", s.createdAt, o.CreatedAt)
	}
	s.createdAt = o.CreatedAt
	if o.PickupNumber != 0 {
		if s.pickup != 0 && s.pickup != o.PickupNumber {
			s.breach(answeredMeansKept, "its pickup number was %d, and is %d", s.pickup, o.PickupNumber)
		}
		s.pickup = o.PickupNumber
	}
}

const refused = "refused"

// answered records the answer to a command.
func (s *story) answered(command string, out client.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.see(out.Order)
	if out.Result != client.Applied && out.Result != client.RefundDue && out.Result != refused {
		return
	}
	if earlier := s.results[command]; earlier != "" && (earlier != refused || out.Result != refused) {
		s.breach(repeatsChangeNothing, "%s was answered %s, and its repeat %s", command, earlier, out.Result)
	}
	s.results[command] = out.Result
}

// offered records an event as it arrives. The lock is held.
func (s *story) offered(receiver string, e client.Event) {
	s.see(e.Data)
	what := receiver + " " + e.Type
	switch {
	case e.Refund != nil:
		what += " " + e.Refund.ID
	case e.Problem != nil: // each refused message has an event of its own
		what += " " + e.ID
	}
	if earlier := s.eventIDs[what]; earlier != "" && earlier != e.ID {
		s.breach(madeOnce, "%s came as %s and as %s", what, earlier, e.ID)
	}
	s.eventIDs[what] = e.ID
}

// appGets reports whether the app has taken the event for the first time.
func (s *story) appGets(e client.Event, takes bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offered(s.app, e)
	if s.taken[e.ID] {
		return false
	}
	if s.refused != "" && s.refused != e.ID {
		s.breach(inOrderUnblocked, "%s overtook an event that its app had not taken", e.Type)
	}
	if s.refused = e.ID; !takes {
		return false
	}
	s.refused, s.taken[e.ID] = "", true

	status := strings.TrimPrefix(strings.Replace(e.Type, "created", client.Unpaid, 1), "order.")
	switch {
	case e.Refund != nil:
		s.paidBack[e.Refund.ID] = parseCents(e.Refund.Amount)
	case rank(status) >= 0:
		if rank(status) >= rank(client.Completed) && !slices.Contains(s.heard, client.Completed) && !slices.Contains(s.heard, client.Cancelled) {
			close(s.ended)
		}
		s.heard = append(s.heard, status)
		if status == client.Cancelled && e.Data.CancelReason == "payment_timeout" && e.Timestamp.Before(e.Data.PayBy) {
			s.breach(repeatsChangeNothing, "it was cancelled at %s, before its deadline %s", e.Timestamp, e.Data.PayBy)
		}
	}
	return true
}

// storeGets does a receiver's two duties, and reports whether the kitchen is to make the order now.
func (s *story) storeGets(store string, e client.Event, takes bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if store != s.store {
		s.breach(madeOnce, "%s went to %s", e.Type, store)
	}
	s.offered(store, e)
	s.attempts++
	if !takes || s.taken[e.ID] {
		return false
	}
	s.taken[e.ID] = true
	s.toldToStop = s.toldToStop || e.Type == "order.cancelled"
	if e.Data.Version < s.storeVersion {
		return false
	}
	s.storeVersion = e.Data.Version
	if e.Type != "order.paid" || e.Data.Status == client.Cancelled {
		return false
	}
	if s.toldToStop {
		s.breach(madeOnce, "order.paid at version %d undid its cancellation", e.Data.Version)
	}
	s.made++
	return true
}
