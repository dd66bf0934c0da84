package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

type server struct {
	db      *pgxpool.Pool
	parties *parties
	jobs    *jobs
}

// handler returns a status and a body: ready JSON if a []byte, else a value to encode.
type handler func(r *http.Request, caller *party) (int, any, error)

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /v1/stores", s.only("admin", s.listStores))
	mux.Handle("PUT /v1/stores/{id}", s.only("admin", s.register("store")))
	mux.Handle("PUT /v1/apps/{id}", s.only("admin", s.register("app")))
	mux.Handle("GET /v1/orders/{id}", s.only("admin", s.getOrder))
	mux.Handle("POST /v1/orders", s.only("app", s.createOrder))
	mux.Handle("POST /v1/orders/{id}/payments", s.only("app", s.payOrder))
	mux.Handle("POST /v1/orders/{id}/status", s.only("store", s.reportStatus))
	return mux
}

type problem struct {
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail,omitempty"`
}

func (p *problem) Error() string { return p.Code + ": " + p.Detail }

func invalid(format string, args ...any) error {
	return &problem{http.StatusUnprocessableEntity, "invalid", fmt.Sprintf(format, args...)}
}

func asProblem(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return &problem{Status: http.StatusNotFound, Code: "not_found"}
	}
	return &problem{http.StatusInternalServerError, "internal", err.Error()}
}

func (s *server) only(role string, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var status int
		var body any
		var err error
		r.Body = http.MaxBytesReader(w, r.Body, 256<<10)
		switch caller := s.parties.caller(r); {
		case caller == nil:
			err = &problem{Status: http.StatusUnauthorized, Code: "unauthorized"}
		case caller.role != role:
			err = &problem{Status: http.StatusForbidden, Code: "forbidden"}
		default:
			status, body, err = handle(r, caller)
		}
		if err != nil {
			slog.Warn("refused", "path", r.URL.Path, "error", err)
			p := asProblem(err)
			status, body = p.Status, p
		}
		answer, ready := body.([]byte)
		if !ready {
			answer, _ = json.Marshal(body) // only strings and numbers
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
		w.WriteHeader(status)
		_, _ = w.Write(answer)
	}
}

func decode(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// change calls one of the schema's functions, and logs what came of it.
func (s *server) change(ctx context.Context, what, call, id string, caller *party, args ...any) (string, order, error) {
	// A context that cannot end saves pgx from watching it during every query.
	result, o, err := queryOrder(context.WithoutCancel(ctx), s.db, call, append([]any{id, caller.ID}, args...)...)
	if err != nil {
		return "", o, err
	}
	if result != "applied" && result != "duplicate" && result != "refund_due" {
		return "", o, &problem{Status: http.StatusConflict, Code: result}
	}
	slog.Info(what, "order", id, "by", caller.ID, "result", result, "status", o.state.Status)
	return result, o, nil
}

func outcome(result string, o order, err error) (int, any, error) {
	if err != nil {
		return 0, nil, err
	}
	body, err := o.appendJSON(append(make([]byte, 0, 1200), `{"result":"`+result+`","order":`...))
	return http.StatusOK, append(body, '}'), err
}

func (s *server) getOrder(r *http.Request, _ *party) (int, any, error) {
	_, o, err := queryOrder(r.Context(), s.db, orderByID, r.PathValue("id"))
	if err != nil {
		return 0, nil, err
	}
	body, err := o.appendJSON(nil)
	return http.StatusOK, body, err
}

func (s *server) createOrder(r *http.Request, app *party) (int, any, error) {
	var in struct {
		content
		PayWithin string   `json:"pay_within"`
		Payment   *payment `json:"payment"`
	}
	if err := decode(r, &in); err != nil {
		return 0, nil, err
	}
	if err := in.validate(); err != nil {
		return 0, nil, err
	}
	payWithin, err := time.ParseDuration(cmp.Or(in.PayWithin, "15m"))
	if err != nil || payWithin <= 0 {
		return 0, nil, invalid("pay_within: not a duration")
	}
	if s.parties.store(in.Store) == nil {
		return 0, nil, invalid("store: not known")
	}
	canonical, err := json.Marshal(in.content)
	if err != nil {
		return 0, nil, err
	}
	result, o, err := s.change(r.Context(), "order placed", "create_order($1, $2, $3, $4, $5, $6)",
		in.ID, app, in.Store, canonical, in.Total.String(), payWithin)
	if err == nil && in.Payment != nil {
		_, o, err = s.pay(r.Context(), in.ID, app, *in.Payment)
	}
	if err != nil {
		return 0, nil, err
	}
	body, err := o.appendJSON(nil)
	if result == "applied" {
		return http.StatusCreated, body, err
	}
	return http.StatusOK, body, err
}

func (s *server) payOrder(r *http.Request, app *party) (int, any, error) {
	var in payment
	if err := decode(r, &in); err != nil {
		return 0, nil, err
	}
	return outcome(s.pay(r.Context(), r.PathValue("id"), app, in))
}

func (s *server) pay(ctx context.Context, id string, app *party, p payment) (string, order, error) {
	if p.ID == "" || len(p.ID) > 128 || !p.Amount.IsPositive() {
		return "", order{}, invalid("payment: needs an id and an amount")
	}
	result, o, err := s.change(ctx, "payment", "pay_order($1, $2, $3, $4)", id, app, p.ID, p.Amount.String())
	if result == "applied" {
		s.jobs.wake()
	}
	return result, o, err
}

var steps = []string{"paid", "accepted", "preparing", "ready", "completed"}

func (s *server) reportStatus(r *http.Request, store *party) (int, any, error) {
	var in struct {
		From string `json:"from"`
		To   string `json:"to"`
	}
	if err := decode(r, &in); err != nil {
		return 0, nil, err
	}
	if from := slices.Index(steps, in.From); from < 0 || slices.Index(steps, in.To) <= from {
		return 0, nil, invalid("to: must come after from")
	}
	return outcome(s.change(r.Context(), "status report", "report_status($1, $2, $3, $4)", r.PathValue("id"), store, in.From, in.To))
}
