package rest

import (
	"context"
	"slices"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"

	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

const (
	// auditKey is where a handler leaves auditDetails. That has the call audited, whatever its rule.
	auditKey = "audit"
	// maxAudited and maxAuditedRunes keep a line short enough for log collectors.
	maxAudited      = 50
	maxAuditedRunes = 256
)

// auditDetails add what the path does not tell. They never hold a device's data or a property.
type auditDetails func(*zerolog.Event)

// auditLine is written whatever the log level.
func auditLine(ctx context.Context) *zerolog.Event {
	log := zerolog.Ctx(ctx).Level(zerolog.InfoLevel)
	return log.Info().Bool("audit", true).Str("client", access.From(ctx).Name())
}

func auditCall(c echo.Context, err error) {
	if err != nil {
		c.Error(err) // for its status
	}
	request := c.Request()
	line := auditLine(request.Context()).Str("remote", request.RemoteAddr).Str("method", request.Method).
		Str("path", shortened(request.URL.RawPath)).Int("status", c.Response().Status)
	if location := c.Response().Header().Get(echo.HeaderLocation); location != "" {
		line.Str("location", location)
	}
	details, _ := c.Get(auditKey).(auditDetails)
	if details != nil {
		details(line)
	}
	line.Msg("audit")
}

func audit(c echo.Context, details auditDetails) {
	c.Set(auditKey, details)
}

func shortened(text string) string {
	runes := 0
	for at := range text {
		if runes++; runes > maxAuditedRunes {
			return text[:at] + "…"
		}
	}
	return text
}

// someOf counts all of a list, and names its first entries.
func someOf[T any](list []T, name func(T) string) *zerolog.Event {
	names := zerolog.Arr()
	for _, entry := range list[:min(len(list), maxAudited)] {
		names.Str(shortened(name(entry)))
	}
	return zerolog.Dict().Int("count", len(list)).Array("first", names)
}

func itself(text string) string { return text }

func hasWrites(operations []operation.Operation) bool {
	return slices.ContainsFunc(operations, operation.Operation.IsWrite)
}

func writesOf(operations ...operation.Operation) auditDetails {
	return func(line *zerolog.Event) {
		writes := slices.DeleteFunc(slices.Clone(operations), func(o operation.Operation) bool { return !o.IsWrite() })
		var targets []string
		for _, o := range writes {
			targets = append(targets, o.Targets...)
		}
		line.Dict("writes", someOf(writes, func(o operation.Operation) string { return o.Name + " " + o.Identifier })).Dict("targets", someOf(targets, itself))
	}
}

func changesOf(r inventory.Registration, refused int) auditDetails {
	id := func(e inventory.Entry) string { return e.ID }
	return func(line *zerolog.Event) {
		line.Strs("plugins", r.Plugins.All()).Int("refused", refused).
			Dict("removed", someOf(r.Removed, itself)).Dict("created", someOf(r.Created, id)).
			Dict("updated", someOf(r.Updated, id)).Dict("upgraded", someOf(r.Upgraded, itself))
	}
}
