package api

import (
	"context"
	"slices"
	"time"

	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/gateway"
)

const (
	// fewDevices are read ahead of a whole fleet's.
	fewDevices   = 100
	polledAtOnce = 1000
)

// A syncing is one call of SyncCopies.
type syncing struct {
	*Server
	answer *answer
	// pending are the copies whose reads are awaited, in the order in which they were asked for.
	pending []awaited
	summary struct {
		Devices int `json:"devices"`
		Copied  int `json:"copied"`
		Changed int `json:"changed"`
		Failed  int `json:"failed"`
	}
}

type awaited struct {
	handleID string
	marks    int64
	version  int
}

// SyncCopies implements ncmpv1.ConfigurationsServer. The reads go on if the caller leaves.
func (s *Server) SyncCopies(call *ncmpv1.SyncCopiesRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		job := &syncing{Server: s, answer: a}
		if err := s.Gateway.Find(ctx, &ncmpv1.FindDevicesRequest{Choice: call.GetChoice()}, func(page *ncmpv1.FindDevicesResponse) error {
			return job.ask(ctx, page)
		}); err != nil {
			return err
		}
		for pause := 10 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
			started := time.Now()
			if err := job.poll(ctx); err != nil {
				return err
			} else if len(job.pending) == 0 {
				return a.line("summary", job.summary)
			}
			select {
			case <-time.After(max(pause, 10*time.Since(started))): // polls take a tenth of the time at most
			case <-ctx.Done():
				return ctx.Err()
			case <-s.Draining:
				return problem.Unavailable("config-manager is stopping", "The devices will still be read. Send the request again to wait for that.")
			}
		}
	})
}

func (s *syncing) ask(ctx context.Context, page *ncmpv1.FindDevicesResponse) error {
	s.summary.Devices = int(page.GetTotal())
	for _, reference := range page.GetUnknown() {
		s.fail(copies.Age{HandleID: reference}, "no handle has this id")
	}
	var ids []string
	devices, priority := map[string]copies.Device{}, copies.Bulk
	for _, d := range page.GetDevices() {
		if d.GetModuleSet() == "" {
			s.fail(copies.Age{HandleID: d.GetId()}, "it has never been READY")
		} else {
			ids, devices[d.GetId()] = append(ids, d.GetId()), gateway.DeviceOf(d)
		}
	}
	if page.GetTotal() <= fewDevices {
		priority = copies.Urgent
	}
	defer s.Due.Wake()
	if err := s.Store.Edit(ctx, copies.Running, ids, func(c *copies.Copy) {
		now := copies.Now()
		c.Keep(devices[c.HandleID], now)
		c.Ask(now, priority)
		c.OnDemand, s.pending = true, append(s.pending, awaited{c.HandleID, c.Marks, c.Latest.Number})
	}); err != nil {
		return err
	}
	return s.progress()
}

func (s *syncing) fail(age copies.Age, why string) {
	s.summary.Failed++
	_ = s.answer.line("failure", age, reason{why}) // the next write fails too
}

func (s *syncing) progress() error {
	return s.answer.progress(progress{s.summary.Copied + s.summary.Failed, s.summary.Failed, s.summary.Devices})
}

func (s *syncing) poll(ctx context.Context) error {
	still := s.pending[:0]
	for some := range slices.Chunk(s.pending, polledAtOnce) {
		ids := make([]string, len(some))
		for i, asked := range some {
			ids[i] = asked.handleID
		}
		found, err := s.Store.Copies(ctx, copies.Running, ids...)
		if err != nil {
			return err
		}
		for i, c := range found {
			switch asked := some[i]; {
			case c.MarksRead >= asked.marks:
				if s.summary.Copied++; asked.version > 0 && c.Latest.Number > asked.version {
					s.summary.Changed++
				}
			case c.MarksTried >= asked.marks:
				s.fail(c.Age(), c.Failure)
			case !c.Active():
				s.fail(c.Age(), "it was removed or released meanwhile")
			default:
				still = append(still, asked)
			}
		}
	}
	s.pending = still
	return s.progress()
}
