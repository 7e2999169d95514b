package rest

import (
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

const (
	requestsPath = "/ncmp/v1/requests"
	maxWait      = 5 * time.Minute
)

// Progress serves what becomes of async requests. Those that wait ask the
// ledger again and again, so it matters neither which replica they reach nor which works.
type Progress struct {
	Forwarder *forwarder.Client
	// Draining ends waits and streams, which would hold a shutdown up.
	Draining <-chan struct{}
}

// Mount adds the routes.
func (p Progress) Mount(e *echo.Echo) {
	e.GET(requestsPath, p.list)
	e.GET(requestsPath+"/:id", p.status)
	e.POST(requestsPath+"/:id/cancel", p.cancel)
	e.GET(requestsPath+"/:id/targets", p.targets)
	e.GET(requestsPath+"/:id/failures", p.failures)
	e.GET(requestsPath+"/:id/results", p.results)
	e.GET(requestsPath+"/:id/results/:sha256", p.largeResult)
	e.HEAD(requestsPath+"/:id/results/:sha256", p.largeResult)
}

// pathText is a parameter that gRPC can carry.
func pathText(c echo.Context, name string) string {
	return strings.ToLower(strings.ToValidUTF8(service.PathParam(c, name), "?"))
}

// pause reports false if the client has left, or the gateway is stopping.
func (p Progress) pause(c echo.Context, idleTurns int, atMost time.Duration) bool {
	timer := time.NewTimer(min(atMost, backoff.Policy{Min: 10 * time.Millisecond, Max: 250 * time.Millisecond}.Delay(idleTurns)))
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-c.Request().Context().Done():
	case <-p.Draining:
	}
	return false
}

func waitOf(c echo.Context) (time.Duration, error) {
	query, err := queryOf(c)
	if err != nil || !query.Has("wait") {
		return 0, err
	}
	wait, err := time.ParseDuration(query.Get("wait"))
	if err != nil || wait < 0 || wait > maxWait {
		return 0, problem.Invalid("The query cannot be read", "wait must be a duration such as 30s, up to 5m.")
	}
	return wait, nil
}

func (p Progress) status(c echo.Context) error {
	wait, err := waitOf(c)
	if err != nil {
		return err
	}
	until := time.Now().Add(wait)
	for turn := 1; ; turn++ {
		got, err := forwarder.Ask(c.Request().Context(), p.Forwarder.GetRequest, &ncmpv1.GetRequestRequest{RequestId: pathText(c, "id")})
		if err != nil {
			return err
		}
		if left := time.Until(until); got.GetStatus().GetFinished() != nil || left <= 0 || !p.pause(c, turn, left) {
			return c.JSON(http.StatusOK, events.StatusOf(got.GetStatus()))
		}
	}
}

func (p Progress) cancel(c echo.Context) error {
	got, err := forwarder.Ask(c.Request().Context(), p.Forwarder.CancelRequest, &ncmpv1.CancelRequestRequest{RequestId: pathText(c, "id")})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, events.StatusOf(got.GetStatus()))
}

func (p Progress) list(c echo.Context) error {
	page, err := pageOf(c, 1000)
	if err != nil {
		return err
	}
	list := &ncmpv1.ListRequestsRequest{Topic: page.Get("topic"), CorrelationId: page.Get("correlationId"), Limit: int32(page.limit), After: page.cursor}
	if list.State, err = page.choice("state", "running", "completed", "cancelled"); err != nil {
		return err
	}
	for name, bound := range map[string]**timestamppb.Timestamp{"since": &list.Since, "until": &list.Until} {
		if page.Has(name) {
			// An unescaped + in an offset arrives as a space.
			at, err := time.Parse(time.RFC3339, strings.ReplaceAll(page.Get(name), " ", "+"))
			if err != nil {
				return problem.Invalid("The query cannot be read", "%s must be a time such as 2026-03-01T10:15:30Z.", name)
			}
			*bound = timestamppb.New(at)
		}
	}
	got, err := forwarder.Ask(c.Request().Context(), p.Forwarder.ListRequests, list)
	if err != nil {
		return err
	}
	return writePage(c, page, "requests", got.GetRequests(), events.StatusOf, got.GetNext())
}
