package order

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"orderhub/internal/db"
	"orderhub/internal/party"
)

// Filter narrows a list of orders. What is zero does not narrow it.
type Filter struct {
	Store    string
	Statuses []Status
	Day      Day
	// Query is an order id, a payment id, a pickup number, or the last four or more digits of a phone number.
	Query string
}

// List returns the orders that an actor may see and that pass a filter, newest first.
func (s *Service) List(ctx context.Context, by Actor, f Filter, page db.Page) (db.List[*Order], error) {
	orders, err := db.Load(ctx, s.db, func(r *db.Reader) (orders []*Order, err error) {
		seqs, err := s.search(r, by, f, page)
		if err != nil {
			return nil, err
		}
		for _, seq := range seqs {
			o, err := s.readOrder(r, r.Get(selectOrder+"WHERE seq = ?", seq))
			if err != nil {
				return nil, err
			}
			orders = append(orders, o)
		}
		return orders, nil
	})
	return db.Cut(page, orders, func(o *Order) int64 { return o.seq }), err
}

// Each way to find orders names its index, so that none can come to scan the table.
const (
	byRecency = "FROM orders WHERE true"
	byDay     = "FROM orders INDEXED BY orders_by_day WHERE day = :day"
	// SQLite leaves each combination's run of the index as soon as it has nothing newer to add.
	byStatus = `FROM orders INDEXED BY orders_by_status WHERE status IN (SELECT value FROM json_each(:statuses))
		AND store IN (SELECT value FROM json_each(:stores)) AND app IN (SELECT value FROM json_each(:apps))`
	byID      = "FROM orders WHERE id = :query"
	byPayment = "FROM orders WHERE seq IN (SELECT order_seq FROM payments WHERE id = :query)"
	// Every store gives out the low numbers every day, so the few such orders that are not completed have ways of their own.
	byNumber = `FROM orders INDEXED BY orders_by_number WHERE pickup_number > 0 AND pickup_number = :number
		AND store IN (SELECT value FROM json_each(:stores))`
	byNumberCancelled = "FROM orders INDEXED BY orders_cancelled_by_number WHERE pickup_number > 0 AND status > furthest AND pickup_number = :number"
	byNumberOpen      = "FROM orders INDEXED BY orders_by_status WHERE status < :completed AND +pickup_number > 0 AND +pickup_number = :number"
	byPhone           = `FROM orders INDEXED BY orders_by_phone WHERE phone_tail = :tail
		AND (SELECT phone FROM order_contents c WHERE c.seq = orders.seq) GLOB '*' || :digits`
)

// search returns the row numbers of a page of orders, and of one more.
func (s *Service) search(r *db.Reader, by Actor, f Filter, page db.Page) (seqs []int64, err error) {
	app, store := "", f.Store
	switch by.Role {
	case RoleApp:
		app = by.ID
	case RoleStore:
		if store = cmp.Or(store, by.ID); store != by.ID {
			return nil, nil
		}
	}
	first, last := int64(0), page.Bound()-1
	if f.Day != 0 {
		err := r.Get(`SELECT coalesce((SELECT min(seq) FROM orders WHERE day = ?1), 0),
			min(?2, coalesce((SELECT max(seq) FROM orders WHERE day = ?1), 0))`, f.Day, last).Scan(&first, &last)
		if err != nil {
			return nil, err
		}
	}

	statuses := f.Statuses
	if len(statuses) == 0 {
		statuses = Statuses()
	}
	query := strings.TrimSpace(f.Query)
	digits := digitsOf(query)
	number, _ := strconv.ParseInt(digits, 10, 32) // one out of range matches nothing
	args := []any{
		sql.Named("app", app), sql.Named("store", store), sql.Named("day", f.Day), sql.Named("statuses", jsonList(statuses)),
		sql.Named("query", query), sql.Named("digits", digits), sql.Named("number", number), sql.Named("tail", tailOf(digits)),
		sql.Named("first", first), sql.Named("last", last), sql.Named("limit", page.Limit+1), sql.Named("completed", Completed),
		sql.Named("stores", s.idList(party.Store, store)), sql.Named("apps", s.idList(party.App, app)),
	}

	// The unary plus keeps a condition from being taken for a way into an index.
	var ways []string
	conditions := " AND seq BETWEEN :first AND :last"
	switch {
	case query != "":
		ways = []string{byID, byPayment}
		if digits != "" && strings.Trim(query, "0123456789 +-#()") == "" {
			if ways = append(ways, byPhone); slices.Contains(statuses, Completed) {
				ways = append(ways, byNumber)
			} else {
				ways = append(ways, byNumberOpen, byNumberCancelled)
			}
		}
		conditions += " AND :app IN ('', +app) AND :store IN ('', +store) AND +status IN (SELECT value FROM json_each(:statuses))"
	case app != "" || store != "" || len(f.Statuses) > 0:
		ways = []string{byStatus}
	case f.Day != 0:
		ways = []string{byDay}
	default:
		ways = []string{byRecency}
	}
	if f.Day != 0 {
		conditions += " AND +day = :day"
	}
	if by.Role == RoleStore {
		conditions += " AND +pickup_number > 0"
	}

	for _, way := range ways {
		found, err := db.All(r, db.Column[int64], "SELECT seq "+way+conditions+" ORDER BY seq DESC LIMIT :limit", args...)
		if err != nil {
			return nil, err
		}
		seqs = append(seqs, found...)
	}
	slices.Sort(seqs)
	slices.Reverse(seqs)
	seqs = slices.Compact(seqs)
	return seqs[:min(len(seqs), page.Limit+1)], nil
}

// idList returns one id, or for "" those of all parties of a kind.
func (s *Service) idList(kind party.Kind, id string) string {
	if id != "" {
		return jsonList([]string{strings.ToValidUTF8(id, "?")})
	}
	var ids []string
	for _, p := range s.parties.All(kind) {
		ids = append(ids, p.ID)
	}
	return jsonList(ids)
}

func jsonList[T Status | int64 | string](values []T) string {
	list, _ := json.Marshal(values) // numbers and valid text always encode
	return string(list)
}
