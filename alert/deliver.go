package alert

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"orderhub/alert/channel"
	"orderhub/internal/db"
	"orderhub/internal/outbox"
)

// A channel's queue holds at most one message, which means "say what is new".
// The text is written at each attempt, so a channel that was down for hours
// comes back with the present state, and not with a pile of stale alerts.
const digestID = "digest"

var sendBackoff = []time.Duration{time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second}

// receipt is what a message said.
type receipt struct {
	Said []mention
	// Cut means that more was due than fitted.
	Cut bool
}

type mention struct {
	Incident int64
	Revision int64
	Cause    Cause
	Cleared  bool
	// Before tells a reminder from the message before it.
	Before time.Time
}

func queueOf(channel string) string { return outbox.AlertRoute + "." + channel }

func (s *Service) channel(name string) channel.Channel {
	for _, c := range s.channels {
		if c.Name() == name {
			return c
		}
	}
	return nil
}

// schedule has a channel speak after wait, unless it is about to anyway.
func (s *Service) schedule(tx *db.Tx, channel string, wait time.Duration) error {
	return s.out.Add(tx, outbox.Message{Queue: queueOf(channel), ID: digestID, Type: digestID, NextAt: tx.Now.Add(wait)})
}

func (s *Service) scheduleAll(tx *db.Tx) error {
	for _, c := range s.channels {
		if err := s.schedule(tx, c.Name(), s.config.Alerts.GroupWait); err != nil {
			return err
		}
	}
	return nil
}

// scheduleDue finds the updates and reminders whose time has come.
func (s *Service) scheduleDue(ctx context.Context) error {
	for _, c := range s.channels {
		if s.out.Backlog(queueOf(c.Name())).Depth > 0 {
			continue
		}
		news, err := db.Load(ctx, s.db, func(r *db.Reader) ([]item, error) { return s.news(r, c.Name(), time.Now()) })
		if err == nil && len(news) > 0 {
			err = <-s.db.Submit(ctx, func(tx *db.Tx) error { return s.schedule(tx, c.Name(), s.config.Alerts.GroupWait) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) sendDigest(ctx context.Context, m outbox.Message) ([]byte, error) {
	c := s.channel(outbox.Receiver(m.Queue))
	news, err := db.Load(ctx, s.db, func(r *db.Reader) ([]item, error) {
		news, err := s.news(r, c.Name(), time.Now())
		for i := 0; i < len(news) && err == nil; i++ {
			news[i].Orders, err = db.All(r, db.Column[string],
				"SELECT order_id FROM incident_orders WHERE incident = ? AND resolved = 0 ORDER BY revision DESC LIMIT ?", news[i].number, namedOrders)
			slices.Reverse(news[i].Orders)
		}
		return news, err
	})
	if err != nil || len(news) == 0 {
		return nil, err
	}
	message, count := s.digest().fit(news, c.MaxBytes())
	sent := receipt{Cut: count < len(news)}
	for _, it := range news[:count] {
		sent.Said = append(sent.Said, mention{it.number, it.revision, it.Cause, it.kind == clearing, it.toldAt})
	}
	reply, err := json.Marshal(sent)
	if err != nil {
		return nil, err
	}
	// A retry with nothing new keeps its id, so whoever has it gets no second copy.
	message.ID = fmt.Sprintf("%x", sha256.Sum256(reply))

	err = s.send(ctx, c, message)
	if errors.Is(err, channel.ErrWording) {
		// Every later digest would hold the same words, and be refused for them.
		bare := s.digest().withoutOutsideText(news[:count])
		bare.ID = message.ID
		err = s.send(ctx, c, bare)
	}
	if wait, ok := errors.AsType[*channel.WaitError](err); ok {
		return nil, &outbox.Postponed{Err: err, Wait: wait.Wait}
	}
	if !delivered(err) {
		return nil, err
	}
	return reply, nil
}

// recordDigest notes what a channel has said, and has it go on if there is more.
func (s *Service) recordDigest(tx *db.Tx, m outbox.Message, reply []byte) error {
	name := outbox.Receiver(m.Queue)
	var sent receipt
	if reply != nil {
		if err := json.Unmarshal(reply, &sent); err != nil {
			return err
		}
	}
	for _, said := range sent.Said {
		if err := said.record(tx, name); err != nil {
			return err
		}
	}
	news, err := s.news(tx.Reader, name, tx.Now)
	if err != nil || len(news) == 0 {
		return err
	}
	if sent.Cut {
		return s.schedule(tx, name, 0)
	}
	return s.schedule(tx, name, s.config.Alerts.GroupWait)
}

func (m mention) record(tx *db.Tx, channel string) error {
	if m.Cleared {
		return tx.Exec("DELETE FROM incidents_told WHERE incident = ? AND channel = ?", m.Incident, channel)
	}
	// An event that was acknowledged while the message was on its way is owed no further notice.
	return tx.Exec(`INSERT INTO incidents_told SELECT id, ?, ?, 1, ? FROM incidents WHERE id = ? AND NOT (? AND cleared_at > 0)
		ON CONFLICT DO UPDATE SET revision = excluded.revision, times = times + 1, told_at = excluded.told_at`,
		channel, m.Revision, db.Millis(tx.Now), m.Incident, m.Cause.Happened())
}

// send makes one attempt. A failure is logged and shown, and never raises an alert.
func (s *Service) send(ctx context.Context, c channel.Channel, m channel.Message) error {
	began := time.Now()
	err := c.Send(ctx, m)
	if err != nil && ctx.Err() != nil {
		return err
	}
	s.mu.Lock()
	s.sends[c.Name()] = s.sends[c.Name()].after(delivered(err), err)
	observe := s.onSend
	s.mu.Unlock()
	observe(c.Name(), time.Since(began), err)
	if err != nil {
		s.log.Error("an alert did not reach everyone", "channel", c.Name(), "error", err)
	} else {
		s.log.Info("alert sent", "channel", c.Name(), "title", m.Title)
	}
	return err
}

// delivered is true if a retry would reach nobody else.
func delivered(err error) bool {
	_, partly := errors.AsType[*channel.PartialError](err)
	return err == nil || partly
}

// forgetRemovedChannels drops what waits for channels that are no longer in the config.
func (s *Service) forgetRemovedChannels(tx *db.Tx) error {
	names, err := db.All(tx.Reader, db.Column[string], "SELECT DISTINCT channel FROM incidents_told")
	if err != nil {
		return err
	}
	for _, b := range s.out.Backlogs() {
		if name := outbox.Receiver(b.Queue); b.Queue == queueOf(name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if s.channel(name) != nil {
			continue
		}
		if _, err := s.out.Remove(tx, queueOf(name), digestID); err != nil {
			return err
		}
		if err := tx.Exec("DELETE FROM incidents_told WHERE channel = ?", name); err != nil {
			return err
		}
	}
	return nil
}

// TestResult is one channel's answer to a test alert.
type TestResult struct {
	Channel string `json:"channel"`
	OK      bool   `json:"ok"`
	Error   string `json:"error,omitempty"`
}

// testWithin gives a silent channel up while the caller can still be answered.
const testWithin = 20 * time.Second

// Test sends a test alert through every channel, once.
func (s *Service) Test(ctx context.Context) []TestResult {
	ctx, done := context.WithTimeout(ctx, testWithin)
	defer done()
	d := s.digest()
	m := channel.Message{ID: rand.Text(), Title: d.title(d.testTitle), Body: d.testBody}
	for _, link := range d.link("\n", "/alerts") {
		m.Body += link
	}
	results := make([]TestResult, len(s.channels))
	var sending sync.WaitGroup
	for i, c := range s.channels {
		sending.Go(func() {
			results[i] = TestResult{Channel: c.Name(), OK: true}
			if err := s.send(ctx, c, m); err != nil {
				results[i].OK, results[i].Error = false, err.Error()
			}
		})
	}
	sending.Wait()
	return results
}
