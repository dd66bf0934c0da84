package hubtest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"orderhub/internal/client"
)

// Party is a store or an app: a client with its token, and for one that is pushed to, its receiver.
type Party struct {
	*client.Client
	*Receiver
	ID     string
	Secret string
	hq     *HQ
}

// PullStore adds a store that reads its feed.
func (hq *HQ) PullStore(id string) *Party {
	hq.T.Helper()
	return hq.AddStore(id, client.StoreSettings{})
}

// PushStore adds a store with a receiver, which takes every push until it is told otherwise.
func (hq *HQ) PushStore(id string) *Party {
	hq.T.Helper()
	r := hq.NewReceiver()
	return r.serve(hq.AddStore(id, client.StoreSettings{PushURL: &r.URL}))
}

// AddStore adds a store with any settings.
func (hq *HQ) AddStore(id string, settings client.StoreSettings) *Party {
	hq.T.Helper()
	return hq.party(id, Must(hq.Admin.PutStore(hq.T.Context(), id, settings))(hq.T).Credentials)
}

// App adds an app that takes no events.
func (hq *HQ) App(id string) *Party {
	hq.T.Helper()
	return hq.AddApp(id, client.AppSettings{})
}

// PushApp adds an app with a receiver.
func (hq *HQ) PushApp(id string) *Party {
	hq.T.Helper()
	r := hq.NewReceiver()
	return r.serve(hq.AddApp(id, client.AppSettings{PushURL: &r.URL}))
}

// AddApp adds an app with any settings.
func (hq *HQ) AddApp(id string, settings client.AppSettings) *Party {
	hq.T.Helper()
	return hq.party(id, Must(hq.Admin.PutApp(hq.T.Context(), id, settings))(hq.T).Credentials)
}

func (hq *HQ) party(id string, keys client.Credentials) *Party {
	return &Party{Client: hq.Admin.As(keys.Token), ID: id, Secret: keys.SigningSecret, hq: hq}
}

// Tea is an order of one cup at 18.00.
func Tea(id, store string) client.NewOrder {
	return client.NewOrder{
		ID: id, Store: store, Total: "18.00",
		Customer: client.Customer{Name: "小林", Phone: "13800001234"},
		Items:    []client.Item{{Name: "茉莉绿茶", Quantity: 1, UnitPrice: "18.00"}},
	}
}

// PaymentFor is the payment of a Tea.
func PaymentFor(id string) client.NewPayment {
	return client.NewPayment{ID: "pay-" + id, Amount: "18.00"}
}

// PaidTea is a Tea with its payment.
func PaidTea(id, store string) client.NewOrder {
	o := Tea(id, store)
	o.Payment = new(PaymentFor(id))
	return o
}

// PlaceUnpaid has an app place a Tea.
func (p *Party) PlaceUnpaid(id, store string) client.Order {
	p.hq.T.Helper()
	return Must(p.Place(p.hq.T.Context(), Tea(id, store)))(p.hq.T).Order
}

// PlacePaid has an app place a Tea with its payment.
func (p *Party) PlacePaid(id, store string) client.Order {
	p.hq.T.Helper()
	return Must(p.Place(p.hq.T.Context(), PaidTea(id, store)))(p.hq.T).Order
}

// Move has a store report a step.
func (p *Party) Move(id, from, to string) client.Outcome {
	p.hq.T.Helper()
	return Must(p.Report(p.hq.T.Context(), id, client.Report{From: from, To: to}))(p.hq.T)
}

// Order returns an order as an admin sees it.
func (hq *HQ) Order(id string) client.Order {
	hq.T.Helper()
	return Must(hq.Admin.Order(hq.T.Context(), id))(hq.T)
}

// AwaitStatus waits until an order exists and has a status.
func (hq *HQ) AwaitStatus(id, status string) (o client.Order) {
	hq.T.Helper()
	Await(hq.T, id+" to be "+status, func() bool {
		o, _ = hq.Admin.Order(hq.T.Context(), id)
		return o.Status == status
	})
	return o
}

// History returns the lines of one kind in an order's history, or with "" all.
func (hq *HQ) History(id, kind string) []client.HistoryEntry {
	hq.T.Helper()
	history := Must(hq.Admin.History(hq.T.Context(), id))(hq.T)
	return slices.DeleteFunc(history, func(e client.HistoryEntry) bool { return kind != "" && e.Kind != kind })
}

// AwaitHistory waits until an order's history has a line of one kind.
func (hq *HQ) AwaitHistory(id, kind string) {
	hq.T.Helper()
	Await(hq.T, kind+" in the history of "+id, func() bool { return len(hq.History(id, kind)) > 0 })
}

// Attempt is one push as its receiver saw it.
type Attempt struct {
	client.Event
	At     time.Time
	Header http.Header
	Body   []byte
	// Answer is the status that it got, and 0 until then.
	Answer int
}

// Drop, as an answer, closes the connection without one.
const Drop = -1

// Receiver records what the hub pushes to it, and fails the test on a wrong signature.
type Receiver struct {
	URL string

	hq       *HQ
	mu       sync.Mutex
	signer   *webhooks.Webhook
	answer   func(*http.Request, client.Event) int
	attempts []*Attempt
}

// NewReceiver starts a receiver that checks no signature until Trust.
func (hq *HQ) NewReceiver() *Receiver {
	r := &Receiver{hq: hq}
	server := httptest.NewServer(r)
	r.URL = server.URL
	hq.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return r
}

func (r *Receiver) serve(p *Party) *Party {
	r.Trust(p.Secret)
	p.Receiver = r
	return p
}

// Trust names the secret that pushes must be signed with.
func (r *Receiver) Trust(secret string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.signer = Must(webhooks.NewWebhook(secret))(r.hq.T)
}

// Answer has every push answered with one status.
func (r *Receiver) Answer(status int) {
	r.AnswerWith(func(*http.Request, client.Event) int { return status })
}

// AnswerWith has a function give each push's status. It may block until the request's context ends.
func (r *Receiver) AnswerWith(answer func(*http.Request, client.Event) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// Hang is an answer that never comes.
func Hang(request *http.Request, _ client.Event) int {
	select {
	case <-request.Context().Done():
	case <-time.After(patience):
	}
	return Drop
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the hub was killed in mid-request
	}
	attempt := &Attempt{At: time.Now(), Header: request.Header, Body: body}
	if err := json.Unmarshal(body, &attempt.Event); err != nil {
		r.hq.T.Errorf("a push is not an event: %v", err)
	}
	r.hq.contract.checkPush(request, attempt.Type, body)
	r.mu.Lock()
	signer, answer := r.signer, r.answer
	r.attempts = append(r.attempts, attempt)
	r.mu.Unlock()
	if signer != nil {
		if err := signer.Verify(body, request.Header); err != nil {
			r.hq.T.Errorf("push %s: %v", attempt.ID, err)
		}
	}

	status := http.StatusNoContent
	if answer != nil {
		status = answer(request, attempt.Event)
	}
	r.mu.Lock()
	attempt.Answer = status
	r.mu.Unlock()
	if status == Drop {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
}

// Attempts returns the pushes so far, in order of arrival. An order or type of "" matches any.
func (r *Receiver) Attempts(order, eventType string) (attempts []Attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range r.attempts {
		if (order == "" || a.Data.ID == order) && (eventType == "" || a.Type == eventType) {
			attempts = append(attempts, *a)
		}
	}
	return attempts
}

// Taken returns the pushes that were answered with a 2xx.
func (r *Receiver) Taken(order, eventType string) []Attempt {
	return slices.DeleteFunc(r.Attempts(order, eventType), func(a Attempt) bool { return a.Answer/100 != 2 })
}

// AwaitEvent waits until the receiver has taken an event, and returns the first such.
func (r *Receiver) AwaitEvent(order, eventType string) Attempt {
	r.hq.T.Helper()
	Await(r.hq.T, eventType+" of "+order, func() bool { return len(r.Taken(order, eventType)) > 0 })
	return r.Taken(order, eventType)[0]
}
