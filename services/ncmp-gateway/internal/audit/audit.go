// Package audit writes the audit log: one line for each call that changes something or shows what is private.
package audit

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"example.com/ncmp/services/ncmp-gateway/internal/access"
)

// These keep a line short enough for log collectors.
const (
	maxEntries = 50
	maxRunes   = 256
)

// Details add fields to a line. They never hold a device's data or a property.
type Details func(*zerolog.Event)

// Call holds the details of a call's line until the call has ended.
type Call struct {
	Details Details
}

type callKey struct{}

// Begin returns a context in which Note fills in the Call. The caller writes its line, and ends it.
func Begin(ctx context.Context) (context.Context, *Call) {
	call := &Call{}
	return context.WithValue(ctx, callKey{}, call), call
}

// End drops the details, which can hold a whole request. The context outlives the call: a database connection keeps that of its last query.
func (c *Call) End() {
	c.Details = nil
}

// Note has the current Call audited, with these details in place of earlier ones. Outside a Call it writes a line at once.
func Note(ctx context.Context, details Details) {
	if call, ok := ctx.Value(callKey{}).(*Call); ok {
		call.Details = details
		return
	}
	Line(ctx).Func(details).Msg("audit")
}

// Line is written whatever the log level.
func Line(ctx context.Context) *zerolog.Event {
	log := zerolog.Ctx(ctx).Level(zerolog.InfoLevel)
	return log.Info().Bool("audit", true).Str("client", access.From(ctx).Name())
}

// Text shortens a client's text to fit a line.
func Text(text string) string {
	if short := fmt.Sprintf("%.*s", maxRunes, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// List counts all of a list, and names its first entries.
func List[T any](list []T, name func(T) string) *zerolog.Event {
	names := zerolog.Arr()
	for _, entry := range list[:min(len(list), maxEntries)] {
		names.Str(Text(name(entry)))
	}
	return zerolog.Dict().Int("count", len(list)).Array("first", names)
}
