package alert

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	heartbeatEvery   = time.Minute
	heartbeatTimeout = 10 * time.Second
)

// beat tells an outside monitor that the hub lives, since a dead hub cannot raise its own alarm.
func (s *Service) beat(ctx context.Context) error {
	if s.db.Err() != nil {
		return nil
	}
	err := fetchSecretURL(ctx, s.config.Alerts.HeartbeatURL)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heartbeat = s.heartbeat.after(err == nil, err)
	return err
}

func fetchSecretURL(ctx context.Context, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return errors.New("alerts.heartbeat_url is not a URL")
	}
	request.Close = true
	response, err := (&http.Client{Timeout: heartbeatTimeout}).Do(request)
	if err != nil {
		// The outer error is a *url.Error, which prints the URL.
		return fmt.Errorf("reach alerts.heartbeat_url: %w", errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("alerts.heartbeat_url answered HTTP %d", response.StatusCode)
	}
	return nil
}
