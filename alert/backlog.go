package alert

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"orderhub/internal/db"
	"orderhub/internal/outbox"
)

// Backlogs returns what waits on each queue that is watched.
func (s *Service) Backlogs() []outbox.Backlog {
	all := s.out.Backlogs()
	for _, backlog := range s.queues {
		all = append(all, backlog())
	}
	return all
}

// backlogWatch raises an incident when a queue reaches the threshold, and
// clears it only at half, so that a queue that hovers there rings once.
type backlogWatch struct {
	*Service
	reported map[string]int // the depth in each incident's detail
}

func (w *backlogWatch) look(ctx context.Context) error {
	threshold := w.config.Alerts.Backlog
	calm := w.openSubjects(Backlog) // after a restart, a queue that is empty is not listed
	var faults []Fault
	for _, b := range w.Backlogs() {
		if b.Depth <= threshold/2 || strings.HasPrefix(b.Queue, queueOf("")) {
			continue
		}
		if !calm[b.Queue] {
			delete(w.reported, b.Queue)
		}
		delete(calm, b.Queue)
		store, ofStore := strings.CutPrefix(b.Queue, outbox.StoreRoute+".")
		if !ofStore {
			store = ""
		}
		if b.Depth >= max(threshold, 2*w.reported[b.Queue]) && (store == "" || !w.IsOpen(StoreOffline, store)) {
			w.reported[b.Queue] = b.Depth
			faults = append(faults, Fault{Cause: Backlog, Subject: b.Queue, Store: store, Detail: w.describe(b)})
		}
	}
	if len(faults)+len(calm) == 0 {
		return nil
	}
	return <-w.db.Submit(ctx, func(tx *db.Tx) (err error) {
		for _, f := range faults {
			err = errors.Join(err, w.Raise(tx, f))
		}
		for queue := range calm {
			err = errors.Join(err, w.Clear(tx, Backlog, queue))
		}
		return err
	})
}

func (w *backlogWatch) describe(b outbox.Backlog) string {
	words := wordingFor(w.config.Language)
	detail := fmt.Sprintf(words.backlog, b.Depth)
	if oldest := w.out.Oldest(b.Queue, 1); len(oldest) > 0 && oldest[0].Order != "" {
		return fmt.Sprintf(words.oldestOrder, detail, oldest[0].Order)
	}
	return detail
}

func (s *Service) openSubjects(cause Cause) map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	subjects := map[string]bool{}
	for t := range s.open {
		if t.cause == cause {
			subjects[t.subject] = true
		}
	}
	return subjects
}
