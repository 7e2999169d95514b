package refresh

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/ncmp/internal/changes"
	"example.com/ncmp/pkg/groupcommit"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/store"
)

const (
	listTimeout = 10 * time.Second
	// An event with more edits, or a longer target, counts as a change of everything.
	maxTargets, maxTargetBytes = 32, 1 << 10
)

// Changes marks copies as stale, for the writes that NCMP has made and for the changes that plugins report.
type Changes struct {
	store     *store.Store
	forwarder ncmpv1.RequestsClient
	due       service.Signal
	catchUps  *groupcommit.Group[struct{}]
}

// NewChanges returns Changes that wake due. Run must be running.
func NewChanges(s *store.Store, forwarder ncmpv1.RequestsClient, due service.Signal) *Changes {
	c := &Changes{store: s, forwarder: forwarder, due: due}
	c.catchUps = groupcommit.New(math.MaxInt, func(ctx context.Context, _ []struct{}) error { return c.noteWrites(ctx) })
	return c
}

// Run serves CatchUp until ctx ends.
func (c *Changes) Run(ctx context.Context) {
	c.catchUps.Run(ctx)
}

// CatchUp returns once every write that ended before the call has been noted. Concurrent callers share the work.
func (c *Changes) CatchUp(ctx context.Context) error {
	return c.catchUps.Do(ctx, struct{}{})
}

// FollowWrites catches up again and again, until ctx ends.
func (c *Changes) FollowWrites(ctx context.Context) {
	service.Loop(ctx, pollInterval, nil, c.CatchUp)
}

func (c *Changes) noteWrites(ctx context.Context) error {
	for {
		cursor, err := c.store.WriteCursor(ctx)
		if err != nil {
			return err
		}
		listing, cancel := context.WithTimeout(ctx, listTimeout)
		page, err := c.forwarder.ListWrites(listing, &ncmpv1.ListWritesRequest{After: cursor})
		if cancel(); err != nil || page.GetCursor() == cursor {
			return err
		}
		causes := make([]copies.Cause, len(page.GetWrites()))
		for i, w := range page.GetWrites() {
			causes[i] = copies.Cause{
				HandleID: w.GetHandleId(), Started: copies.At(w.GetStarted().AsTime()), Finished: copies.At(w.GetFinished().AsTime()), Resource: w.GetResource(),
				RequestID: w.GetRequestId(), Client: w.GetOwner(), Comment: w.GetComment(), Operation: w.GetKind(), Unknown: w.GetUnknown(),
			}
		}
		moved, err := c.store.NoteWrites(ctx, cursor, page.GetCursor(), causes, page.GetMissed())
		if c.due.Wake(); err != nil || moved && !page.GetMore() {
			return err
		}
	}
}

// HandleEvents is a kafka.Handler for the changes that the forwarder has passed on.
// It uses only an event's key, time, user and targets, so one that cannot be read still counts.
func (c *Changes) HandleEvents(ctx context.Context, records []kafka.Record) error {
	var reported []copies.Cause
	for _, record := range records {
		if !utf8.Valid(record.Key) || strings.ContainsRune(string(record.Key), 0) {
			continue // no handle has such an id
		}
		// The record's time is by one of NCMP's clocks, and the event's by the device's.
		at := min(copies.At(record.Time), copies.Now())
		change, _, _ := changes.Decode(record)
		event := copies.Cause{HandleID: string(record.Key), Started: at, Finished: at, Resource: "/", User: kafka.Record{Headers: change.Attributes}.Header("ce_user")}
		targets := []string{"/"}
		if event.User != "" {
			if found := change.Targets(); len(found) <= maxTargets && !slices.ContainsFunc(found, func(t string) bool { return len(t) > maxTargetBytes }) {
				targets = found
			}
			event.User = fmt.Sprintf("%.200s", event.User)
		}
		for _, event.Resource = range targets {
			reported = append(reported, event)
		}
	}
	defer c.due.Wake()
	return c.store.NoteEvents(ctx, reported)
}
