package alert

import (
	"context"
	"time"

	"orderhub/internal/db"
)

// Status says what needs a person, and whether alerts can reach one.
type Status struct {
	Open           int `json:"open"`
	Unacknowledged int `json:"unacknowledged"`
	// ByCause counts the open incidents.
	ByCause     map[Cause]int `json:"by_cause"`
	DeadLetters int           `json:"dead_letters"`
	// NoChannel means that alerts reach nobody who does not look at the page.
	NoChannel bool            `json:"no_channel"`
	Channels  []ChannelStatus `json:"channels"`
	Heartbeat HeartbeatStatus `json:"heartbeat"`
}

// Attempts is how sending has gone since the start.
type Attempts struct {
	LastSentAt time.Time `json:"last_sent_at,omitzero"`
	// LastError is the latest attempt's, and "" if that went well.
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
}

// ChannelStatus is the state of one channel.
type ChannelStatus struct {
	Name string `json:"name"`
	// Waiting is how many incidents it has yet to tell of.
	Waiting int `json:"waiting"`
	Attempts
}

// HeartbeatStatus is the state of the heartbeat.
type HeartbeatStatus struct {
	Configured bool `json:"configured"`
	Attempts
}

func (a Attempts) after(sent bool, err error) Attempts {
	now := time.Now().UTC().Truncate(time.Millisecond)
	a.LastError, a.LastErrorAt = "", time.Time{}
	if sent {
		a.LastSentAt = now
	}
	if err != nil {
		a.LastError, a.LastErrorAt = err.Error(), now
	}
	return a
}

// Status works also while the database cannot be written.
func (s *Service) Status(ctx context.Context) (Status, error) {
	status := Status{ByCause: map[Cause]int{}, NoChannel: len(s.channels) == 0, Channels: []ChannelStatus{}}
	if s.db.Err() != nil {
		status.Open, status.Unacknowledged, status.ByCause[DatabaseFailing] = 1, 1, 1
	}
	s.mu.Lock()
	status.Heartbeat = HeartbeatStatus{Configured: s.config.Alerts.HeartbeatURL != "", Attempts: s.heartbeat}
	for _, c := range s.channels {
		status.Channels = append(status.Channels, ChannelStatus{Name: c.Name(), Attempts: s.sends[c.Name()]})
	}
	s.mu.Unlock()

	err := s.db.Read(ctx, func(r *db.Reader) error {
		for i, c := range status.Channels {
			news, err := s.news(r, c.Name, time.Now())
			if err != nil {
				return err
			}
			status.Channels[i].Waiting = len(news)
		}
		if err := r.Get("SELECT count(*) FROM dead_letters WHERE closed_at = 0").Scan(&status.DeadLetters); err != nil {
			return err
		}
		return r.Each(func(row db.Row) error {
			var (
				cause        Cause
				open, unseen int
			)
			err := row.Scan(&cause, &open, &unseen)
			status.ByCause[cause], status.Open, status.Unacknowledged = open, status.Open+open, status.Unacknowledged+unseen
			return err
		}, "SELECT cause, count(*), sum(acknowledged_at = 0) FROM incidents INDEXED BY incidents_by_clearing WHERE cleared_at = 0 GROUP BY cause")
	})
	return status, err
}
