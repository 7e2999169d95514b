// Package deadletters serves the Kafka records that could not be handled.
package deadletters

import (
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/deadletters"
)

// API holds the handlers' collaborators.
type API struct {
	Topic *deadletters.Topic
}

// Mount adds the routes. They are for admins, since a dead letter can hold anyone's data, and private properties.
func (a API) Mount(r *httpx.Router) {
	r.Add("GET /ncmp/v1/dead-letters", httpx.Rule{Roles: access.Admin}, a.list)
	r.Add("GET /ncmp/v1/dead-letters/:id", httpx.Rule{Roles: access.Admin, Private: true}, a.get)
	r.Add("POST /ncmp/v1/dead-letters/:id/replay", httpx.Rule{Roles: access.Admin, Changes: true}, a.replay)
}

type letterBody struct {
	ID            string               `json:"id"`
	Time          time.Time            `json:"time"`
	Reason        string               `json:"reason"`
	Details       string               `json:"details"`
	Origin        originBody           `json:"origin,omitzero"`
	Destination   string               `json:"destination,omitempty"`
	CorrelationID string               `json:"correlationId,omitempty"`
	Size          int                  `json:"size"`
	Truncated     bool                 `json:"truncated,omitempty"`
	Replays       []deadletters.Replay `json:"replays,omitempty"`

	Key         string            `json:"key,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	Value       string            `json:"value,omitempty"`
	ValueBase64 []byte            `json:"valueBase64,omitempty"`
}

type originBody struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	Offset    int    `json:"offset"`
}

func summaryOf(l deadletters.Letter) letterBody {
	origin := originBody{Topic: l.Header(kafka.HeaderOriginTopic)}
	origin.Partition, _ = strconv.Atoi(l.Header(kafka.HeaderOriginPartition))
	origin.Offset, _ = strconv.Atoi(l.Header(kafka.HeaderOriginOffset))
	return letterBody{
		ID: l.ID(), Time: l.Time.UTC(), Reason: l.Header(kafka.HeaderReason), Details: l.Header(kafka.HeaderDetails), Origin: origin,
		Destination: l.Header(kafka.HeaderDestination), CorrelationID: l.Header(events.HeaderCorrelationID),
		Size: l.ValueBytes, Truncated: l.Header(kafka.HeaderTruncated) != "", Replays: l.Replays,
	}
}

func (a API) list(c echo.Context) error {
	page := httpx.PageOf(c, 100, 1000)
	if err := page.Err(); err != nil {
		return err
	}
	letters, next, total, err := a.Topic.List(c.Request().Context(), page.Cursor, page.Limit)
	if err != nil {
		return err
	}
	httpx.SetTotal(c, total)
	return httpx.WritePage(c, page, "deadLetters", letters, summaryOf, next)
}

func (a API) get(c echo.Context) error {
	letter, err := a.Topic.Get(c.Request().Context(), service.PathParam(c, "id"))
	if err != nil {
		return err
	}
	body := summaryOf(letter)
	body.Key, body.Headers = string(letter.Key), map[string]string{}
	for _, header := range letter.Headers {
		body.Headers[header.Key] = header.Value
	}
	if utf8.Valid(letter.Value) {
		body.Value = string(letter.Value)
	} else {
		body.ValueBase64 = letter.Value
	}
	return c.JSON(http.StatusOK, body)
}

func (a API) replay(c echo.Context) error {
	var known *int
	query := httpx.Query(c)
	if query.Has("replays") {
		known = new(query.Number("replays", 0, 1<<30))
	}
	if err := query.Err(); err != nil {
		return err
	}
	topic, err := a.Topic.Replay(c.Request().Context(), service.PathParam(c, "id"), known)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]string{"topic": topic})
}
