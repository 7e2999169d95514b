package api

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"

	"example.com/ncmp/internal/plainjson"
	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
	"example.com/ncmp/services/config-manager/internal/fleet"
	"example.com/ncmp/services/config-manager/internal/history"
	"example.com/ncmp/services/config-manager/internal/store"
)

const (
	changesAtOnce    = 200
	causesPerVersion = 20
)

// copyOf fails for a device that has no version.
func (s *Server) copyOf(ctx context.Context, handleID string) (*copies.Copy, error) {
	found, err := s.Store.Settled(ctx, copies.Running, s.Store.SettleDeadline(), handleID)
	if err != nil {
		return nil, err
	}
	if found[0].Latest.Number == 0 {
		return nil, noCopy(handleID, found[0].Doubt(copies.Now(), s.Store.Schedule))
	}
	return &found[0], nil
}

func noCopy(handleID, why string) error {
	return problem.New(http.StatusNotFound, "No copy of the device", "%.200s: %s. Sync it first, as with `ncmpctl config sync`.", handleID, why)
}

func (s *Server) versionOf(ctx context.Context, c *copies.Copy, choice *ncmpv1.VersionChoice) (v copies.Version, err error) {
	switch number := int(choice.GetNumber()); {
	case choice.GetAt() != nil:
		v, err = s.Store.VersionAt(ctx, c, timeOf(choice.GetAt()))
	case number == 0:
		v = c.Latest
	default:
		v, err = s.Store.Version(ctx, c, number)
	}
	if err == nil && v.Number == 0 {
		err = problem.New(http.StatusNotFound, "No such version", "%s had none, or it has passed NCMP_CONFIG_RETENTION. The latest is %d.", c.HandleID, c.Latest.Number)
	}
	return v, err
}

// versionBody describes one version.
type versionBody struct {
	copies.Age
	Time copies.Time `json:"time"`
}

// GetCopy implements ncmpv1.ConfigurationsServer.
func (s *Server) GetCopy(call *ncmpv1.GetCopyRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		c, err := s.copyOf(ctx, call.GetVersion().GetHandleId())
		if err != nil {
			return err
		}
		v, err := s.versionOf(ctx, c, call.GetVersion())
		if err != nil {
			return err
		}
		_ = a.text("{", members(versionBody{c.AgeOf(v), v.At}), `,"data":{`) // the next write fails too
		separator := ""
		if err := s.eachPart(ctx, a, v, fleet.AllParts, func(part document.Value) error {
			defer func() { separator = "," }()
			return a.text(separator, plainjson.String(part.Name), ":", part.JSON.Raw)
		}); err != nil {
			return err
		}
		return a.text("}}")
	})
}

// ReleaseCopy implements ncmpv1.ConfigurationsServer.
func (s *Server) ReleaseCopy(ctx context.Context, call *ncmpv1.ReleaseCopyRequest) (*ncmpv1.ReleaseCopyResponse, error) {
	exists, err := s.Store.Release(ctx, call.GetHandleId())
	if err == nil && !exists {
		err = noCopy(call.GetHandleId(), "it has no copy")
	}
	return &ncmpv1.ReleaseCopyResponse{}, failed(ctx, err)
}

type listedVersion struct {
	Version int         `json:"version"`
	Time    copies.Time `json:"time"`
	ReadAt  copies.Time `json:"readAt"`
	Bytes   int64       `json:"bytes"`
	// Changes and Causes are left out where there is no version before.
	Changes *int            `json:"changes,omitzero"`
	Causes  []history.Cause `json:"causes,omitzero"`
}

// ListVersions implements ncmpv1.ConfigurationsServer.
func (s *Server) ListVersions(call *ncmpv1.ListVersionsRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		c, err := s.copyOf(ctx, call.GetHandleId())
		if err != nil {
			return err
		}
		limit := max(1, int(call.GetLimit()))
		versions, err := s.Store.Versions(ctx, c, int(cmp.Or(call.GetBefore(), math.MaxInt32))-1, limit+1)
		if err != nil {
			return err
		}
		page := struct {
			copies.Age
			Versions []listedVersion `json:"versions"`
			Next     string          `json:"next,omitzero"`
		}{Age: c.Age(), Versions: []listedVersion{}}
		for i, v := range versions[:min(limit, len(versions))] {
			listed := listedVersion{Version: v.Number, Time: v.At, ReadAt: v.ReadAt, Bytes: v.Bytes}
			if i+1 < len(versions) {
				if err := s.summarise(ctx, a, store.Succession{HandleID: c.HandleID, From: versions[i+1], To: v}, &listed); err != nil {
					return err
				}
			}
			page.Versions = append(page.Versions, listed)
		}
		if len(versions) > limit {
			page.Next = strconv.Itoa(versions[limit-1].Number)
			a.next.Next = page.Next
		}
		return a.text(plainjson.String(page))
	})
}

func (s *Server) summarise(ctx context.Context, a *answer, change store.Succession, into *listedVersion) error {
	into.Changes = new(int)
	return s.History.Diff(ctx, a.owner, change, func(c history.Change) error {
		if *into.Changes++; len(into.Causes) < causesPerVersion && !slices.Contains(into.Causes, c.Cause) {
			into.Causes = append(into.Causes, c.Cause)
		}
		return nil
	})
}

// DiffCopies implements ncmpv1.ConfigurationsServer.
func (s *Server) DiffCopies(call *ncmpv1.DiffCopiesRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		pair, sides, err := s.pairOf(ctx, call.GetFrom(), call.GetTo())
		if err != nil {
			return err
		}
		_ = a.text(`{"from":`, plainjson.String(sides[0]), `,"to":`, plainjson.String(sides[1]), `,"changes":[`) // the next write fails too
		separator := ""
		if err := s.History.Diff(ctx, a.owner, pair, func(c history.Change) error {
			defer func() { separator = "," }()
			return a.text(separator, plainjson.String(c))
		}); err != nil {
			return err
		}
		return a.text("]}")
	})
}

// pairOf compares a device that has one version with that version.
func (s *Server) pairOf(ctx context.Context, from, to *ncmpv1.VersionChoice) (pair store.Succession, sides [2]versionBody, err error) {
	second, err := s.copyOf(ctx, to.GetHandleId())
	if err != nil {
		return pair, sides, err
	}
	if pair.To, err = s.versionOf(ctx, second, to); err != nil {
		return pair, sides, err
	}
	first := second
	if from.GetHandleId() != to.GetHandleId() {
		if first, err = s.copyOf(ctx, from.GetHandleId()); err != nil {
			return pair, sides, err
		}
	} else if from.GetNumber() == 0 && from.GetAt() == nil {
		from = &ncmpv1.VersionChoice{Number: int32(max(1, pair.To.Number-1))}
	}
	if pair.From, err = s.versionOf(ctx, first, from); first == second && pair.From.Number < pair.To.Number {
		pair.HandleID = first.HandleID
	}
	return pair, [2]versionBody{{first.AgeOf(pair.From), pair.From.At}, {second.AgeOf(pair.To), pair.To.At}}, err
}

// ListChanges implements ncmpv1.ConfigurationsServer.
func (s *Server) ListChanges(call *ncmpv1.ListChangesRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		var summary struct {
			Versions int `json:"versions"`
			Changes  int `json:"changes"`
		}
		after, until := store.Succession{To: copies.Version{At: timeOf(call.GetSince())}}, cmp.Or(timeOf(call.GetUntil()), copies.Now()+1)
		for {
			page, err := s.Store.Changes(ctx, after, until, changesAtOnce)
			if err != nil {
				return err
			}
			for _, after = range page {
				summary.Versions++
				start := openLine("change", struct {
					HandleID string      `json:"cmHandleId"`
					Version  int         `json:"version"`
					Time     copies.Time `json:"time"`
				}{after.HandleID, after.To.Number, after.To.At})
				if err := s.History.Diff(ctx, a.owner, after, func(c history.Change) error {
					summary.Changes++
					return a.text(start, ",", members(c), "}\n")
				}); err != nil && !errors.Is(err, store.ErrPurged) {
					return err
				}
			}
			if len(page) < changesAtOnce {
				return a.line("summary", summary)
			}
		}
	})
}
