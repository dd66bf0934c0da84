package alert

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"

	"orderhub/internal/db"
	"orderhub/internal/problem"
)

// listedOrders is how many of its orders an Incident names.
const listedOrders = 50

// The values of Incident.Status.
const (
	Open         = "open"
	Acknowledged = "acknowledged"
	Cleared      = "cleared"
)

// Incident is one kind of trouble at one place, from its first sighting to its end.
type Incident struct {
	ID      string `json:"id"`
	Cause   Cause  `json:"cause"`
	Subject string `json:"subject"`
	Store   string `json:"store"`
	Status  string `json:"status"`
	// Orders are the first of those still affected or, once it has cleared, of all that were.
	Orders         []string  `json:"orders"`
	OrderCount     int       `json:"order_count"`
	Title          string    `json:"title"`
	Advice         string    `json:"advice"`
	Detail         string    `json:"detail"`
	OpenedAt       time.Time `json:"opened_at"`
	AcknowledgedAt time.Time `json:"acknowledged_at,omitzero"`
	AcknowledgedBy string    `json:"acknowledged_by,omitempty"`
	ClearedAt      time.Time `json:"cleared_at,omitzero"`

	number   int64
	revision int64
}

// IncidentFilter narrows a list of incidents.
type IncidentFilter struct {
	// Open leaves out those that have cleared.
	Open bool
}

const incidentColumns = `id, cause, subject, store, detail, incidents.revision, affected,
	opened_at, acknowledged_at, acknowledged_by, cleared_at`

// scanIncident reads incidentColumns, and then any further columns into more.
func scanIncident(row db.Row, more ...any) (i Incident, err error) {
	err = row.Scan(append([]any{&i.number, &i.Cause, &i.Subject, &i.Store, &i.Detail, &i.revision, &i.OrderCount,
		db.Time(&i.OpenedAt), db.Time(&i.AcknowledgedAt), &i.AcknowledgedBy, db.Time(&i.ClearedAt)}, more...)...)
	i.ID = strconv.FormatInt(i.number, 10)
	switch {
	case !i.ClearedAt.IsZero():
		i.Status = Cleared
	case !i.AcknowledgedAt.IsZero():
		i.Status = Acknowledged
	default:
		i.Status = Open
	}
	return i, err
}

// Incidents lists incidents, newest first.
func (s *Service) Incidents(ctx context.Context, filter IncidentFilter, page db.Page) (db.List[Incident], error) {
	query := "SELECT " + incidentColumns + " FROM incidents WHERE id < ?"
	if filter.Open {
		query += " AND cleared_at = 0"
	}
	return db.Load(ctx, s.db, func(r *db.Reader) (db.List[Incident], error) {
		all, err := db.All(r, func(row db.Row) (Incident, error) { return s.readIncident(r, row) },
			query+" ORDER BY id DESC LIMIT ?", page.Bound(), page.Limit+1)
		return db.Cut(page, all, func(i Incident) int64 { return i.number }), err
	})
}

// OldestOpen returns up to limit incidents that have not cleared, oldest first.
func (s *Service) OldestOpen(ctx context.Context, limit int) ([]Incident, error) {
	return db.Load(ctx, s.db, func(r *db.Reader) ([]Incident, error) {
		return db.All(r, func(row db.Row) (Incident, error) { return s.readIncident(r, row) },
			"SELECT "+incidentColumns+" FROM incidents INDEXED BY incidents_by_clearing WHERE cleared_at = 0 ORDER BY id LIMIT ?", limit)
	})
}

// Incident returns one incident.
func (s *Service) Incident(ctx context.Context, id string) (Incident, error) {
	number, err := rowNumber("alert", id)
	if err != nil {
		return Incident{}, err
	}
	return db.Load(ctx, s.db, func(r *db.Reader) (Incident, error) { return s.incident(r, number) })
}

func (s *Service) incident(r *db.Reader, number int64) (Incident, error) {
	i, err := s.readIncident(r, r.Get("SELECT "+incidentColumns+" FROM incidents WHERE id = ?", number))
	if errors.Is(err, sql.ErrNoRows) {
		return i, problem.NotFound("alert", strconv.FormatInt(number, 10))
	}
	return i, err
}

func (s *Service) readIncident(r *db.Reader, row db.Row) (Incident, error) {
	i, err := scanIncident(row)
	if err != nil {
		return i, err
	}
	text := i.Cause.Text(s.config.Language)
	i.Title, i.Advice = text.Title, text.Advice

	query := "SELECT order_id FROM incident_orders WHERE incident = ? AND resolved = 0 ORDER BY revision LIMIT ?"
	if i.Status == Cleared {
		query = "SELECT order_id FROM incident_orders WHERE incident = ? ORDER BY revision LIMIT ?"
		if err := r.Get("SELECT count(*) FROM incident_orders WHERE incident = ?", i.number).Scan(&i.OrderCount); err != nil {
			return i, err
		}
	}
	orders, err := db.All(r, db.Column[string], query, i.number, listedOrders)
	i.Orders = append([]string{}, orders...)
	return i, err
}
