package httpx

import (
	"time"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/backoff"
)

const maxWait = 5 * time.Minute

// Poller serves long polls and streams by reading a store again and again, so that any replica can serve them.
type Poller struct {
	// Draining ends the polling, which would hold a shutdown up.
	Draining <-chan struct{}
}

// Until calls check until it reports done or fails, for as long as the query's wait allows.
func (p Poller) Until(c echo.Context, check func() (done bool, err error)) error {
	query := Query(c)
	wait, err := time.ParseDuration(query.Values["wait"])
	if query.Has("wait") && (err != nil || wait < 0 || wait > maxWait) {
		query.Failf("wait must be a duration such as 30s, up to 5m.")
	}
	if err := query.Err(); err != nil {
		return err
	}
	for polls, deadline := 1, time.Now().Add(wait); ; polls++ {
		if done, err := check(); done || err != nil || time.Until(deadline) <= 0 || !p.Pause(c, polls, time.Until(deadline)) {
			return err
		}
	}
}

// Pause backs off after polls that found nothing. It reports false if the client has left, or the gateway is stopping.
func (p Poller) Pause(c echo.Context, idlePolls int, atMost time.Duration) bool {
	select {
	case <-time.After(min(atMost, backoff.Policy{Min: 10 * time.Millisecond, Max: 250 * time.Millisecond}.Delay(idlePolls))):
		return true
	case <-c.Request().Context().Done():
	case <-p.Draining:
	}
	return false
}
