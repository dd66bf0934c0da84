package web

import (
	"bytes"
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"orderhub/internal/db"
	"orderhub/internal/party"
	"orderhub/internal/problem"
	"orderhub/order"
)

const (
	defaultLimit = 50
	maxLimit     = 500
)

// call is one request to the API.
type call struct {
	w  http.ResponseWriter
	r  *http.Request
	by order.Actor
	// party is the caller, unless that is an admin.
	party *party.Party
	// orderID and order go with a refusal: the first to the log, the second to the caller.
	orderID string
	order   *order.Order
	buffer  *bytes.Buffer
}

type handler func(*call) error

var buffers = sync.Pool{New: func() any { return bytes.NewBuffer(make([]byte, 0, 4<<10)) }}

// open serves a call to anyone, and answers its error as a problem.
func (s *Server) open(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{w: w, r: r, orderID: r.PathValue("order"), buffer: buffers.Get().(*bytes.Buffer)}
		if err := handle(c); err != nil {
			s.refuse(c, err)
		}
		if c.buffer.Reset(); c.buffer.Cap() <= 16<<10 {
			buffers.Put(c.buffer)
		}
	}
}

func (s *Server) refuse(c *call, err error) {
	p, level := problem.From(err), slog.LevelInfo
	switch {
	case p != nil:
	case errors.Is(err, db.ErrUnavailable):
		c.w.Header().Set("Retry-After", "1")
		p, level = problem.New(http.StatusServiceUnavailable, "unavailable", "%s; send the same call again", err), slog.LevelWarn
	case c.r.Context().Err() != nil:
		return // the caller has gone
	default:
		p, level = problem.New(http.StatusInternalServerError, "internal", "the hub failed; its log says why"), slog.LevelError
	}
	// Strangers' calls and look-ups that find nothing would only fill the log.
	if level == slog.LevelError || c.by.Role != "" && c.r.Method != http.MethodGet {
		attrs := []slog.Attr{slog.String("by", c.by.String()), slog.String("call", c.r.Pattern), slog.String("code", p.Code), slog.String("detail", err.Error())}
		if problem.IsID(c.orderID) {
			attrs = append([]slog.Attr{slog.String("order", c.orderID)}, attrs...)
		}
		s.Log.LogAttrs(c.r.Context(), level, "refused", attrs...)
	}

	answer := struct {
		*problem.Problem
		Order *order.Order `json:"order,omitzero"`
	}{Problem: p}
	if p.Status == http.StatusConflict {
		answer.Order = c.order
	}
	body, _ := json.Marshal(answer, jsontext.AllowInvalidUTF8(true)) // only text and an order, which always encode
	c.write(p.Status, "application/problem+json", body)
}

// body returns the request's body, which is good until the answer is made.
func (c *call) body() ([]byte, error) {
	if c.r.ContentLength > problem.MaxBody {
		return nil, problem.TooLarge()
	}
	_, err := c.buffer.ReadFrom(http.MaxBytesReader(c.w, c.r.Body, problem.MaxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, problem.TooLarge()
	}
	if err != nil {
		return nil, problem.New(http.StatusBadRequest, "malformed", "the body did not arrive whole")
	}
	return c.buffer.Bytes(), nil
}

func decode[T any](c *call) (v T, err error) {
	body, err := c.body()
	if err == nil {
		err = problem.Decode(body, &v)
	}
	return v, err
}

// page reads ?limit= and ?cursor=.
func (c *call) page(usual int) (db.Page, error) {
	query := c.r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(usual)))
	if err != nil || limit < 1 || limit > maxLimit {
		return db.Page{}, problem.Invalid("limit", "must be a whole number from 1 to %d", maxLimit)
	}
	cursor, err := strconv.ParseInt(cmp.Or(query.Get("cursor"), "0"), 10, 64)
	if err != nil || cursor < 0 {
		return db.Page{}, problem.Invalid("cursor", "is not the next of an earlier page")
	}
	return db.Page{Before: cursor, Limit: limit}, nil
}

func (c *call) write(status int, contentType string, body []byte) {
	header := c.w.Header()
	header["Content-Type"] = []string{contentType}
	header["Content-Length"] = []string{strconv.Itoa(len(body) + 1)}
	c.w.WriteHeader(status)
	_, _ = c.w.Write(append(body, '\n')) // a caller that has gone sends the call again
}

func (c *call) sendJSON(status int, body []byte) error {
	c.write(status, "application/json", body)
	return nil
}

func send[T any](c *call, status int, v T) error {
	body, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return c.sendJSON(status, body)
}

func sendList[T any](c *call, list db.List[T]) error {
	answer := struct {
		Items []T     `json:"items"`
		Next  *string `json:"next"`
	}{Items: list.Items}
	if list.Next != 0 {
		answer.Next = new(strconv.FormatInt(list.Next, 10))
	}
	return send(c, http.StatusOK, answer)
}

// mapList shows each item of a list in another form.
func mapList[T, U any](list db.List[T], show func(T) U) db.List[U] {
	shown := db.List[U]{Next: list.Next}
	for _, item := range list.Items {
		shown.Items = append(shown.Items, show(item))
	}
	return shown
}

// parameters are all the names that any call of the API reads from its query.
var parameters = []string{"cursor", "day", "from", "limit", "order", "q", "status", "store", "to", "wait"}

// checkQuery refuses what would be passed over, because a filter that is passed over matches everything.
func checkQuery(address *url.URL) error {
	if address.RawQuery == "" || !strings.HasPrefix(address.Path, "/v1/") {
		return nil
	}
	query, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return problem.Invalid("query", "is not URL-encoded; write %% as %%25 and ; as %%3B")
	}
	for name := range query {
		if !slices.Contains(parameters, name) {
			return problem.Invalid("query", "%s is not one of %s", problem.Quote(name), strings.Join(parameters, ", "))
		}
	}
	return nil
}
