package api

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/audit"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
	"example.com/ncmp/services/config-manager/internal/fleet"
	"example.com/ncmp/services/config-manager/internal/store"
)

// coverage says which copies an answer comes from, also those that gave no line.
type coverage struct {
	Devices   int `json:"devices"`
	Unchecked int `json:"unchecked"`
	// Stale counts the other devices whose copies are not fresh.
	Stale        int         `json:"stale"`
	OldestReadAt copies.Time `json:"oldestReadAt,omitzero"`
}

// scanLines runs a scan that answers in NDJSON. visit gets the devices that were checked.
func (s *Server) scanLines(ctx context.Context, a *answer, scan fleet.Scan, visit func(*fleet.Device) error) (c coverage, err error) {
	scan.Owner, scan.Settle = a.owner, s.Store.SettleDeadline()
	scan.Progress = func(done, total int) error { return a.progress(progress{done, c.Unchecked, total}) }
	scan.Visit = func(d *fleet.Device) error {
		if c.Devices++; d.Unchecked != "" {
			c.Unchecked++
			return a.line("unchecked", d.Copy.Age(), reason{d.Unchecked})
		}
		if d.Version.Number < d.Copy.Latest.Number || d.Copy.Doubt(copies.Now(), s.Store.Schedule) != "" {
			c.Stale++
		}
		c.OldestReadAt = min(cmp.Or(c.OldestReadAt, d.Version.ReadAt), d.Version.ReadAt)
		return visit(d)
	}
	err = s.Run(ctx, scan)
	return c, err
}

// rows writes a line for each of a device's rows, which are JSON objects.
func (a *answer) rows(kind string, d *fleet.Device) (err error) {
	if len(d.Found) == 0 {
		return nil
	}
	start := openLine(kind, d.Copy.AgeOf(d.Version))
	for _, row := range d.Found {
		err = a.text(start, ",", row[1:], "\n")
	}
	return err
}

// AuditCopies implements ncmpv1.ConfigurationsServer.
func (s *Server) AuditCopies(call *ncmpv1.AuditCopiesRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		choice, body := call.GetChoice(), call.GetChecks()
		if call.GetBaseline() != "" {
			baseline, err := s.Store.Definition(ctx, store.Baseline, call.GetBaseline())
			if err != nil {
				return err
			}
			choice, body = &ncmpv1.DeviceChoice{Query: baseline.Query}, baseline.Checks
		}
		checks, err := audit.Parse(body)
		if err != nil {
			return err
		}
		auditor := fleet.Auditor{Checks: checks}
		plan := func(d *fleet.Device) (fleet.Inspection, error) {
			if doubt := d.Copy.Doubt(copies.Now(), s.Store.Schedule); doubt != "" {
				return fleet.Inspection{}, errors.New(doubt)
			}
			return auditor.Plan(d)
		}
		var verdicts struct {
			Compliant  int `json:"compliant"`
			Deviating  int `json:"deviating"`
			Deviations int `json:"deviations"`
		}
		scan := fleet.Scan{Datastore: copies.Running, Choice: choice, WithProperties: checks.UsesProperties(), Plan: plan}
		covered, err := s.scanLines(ctx, a, scan, func(d *fleet.Device) error {
			if verdicts.Deviations += len(d.Found); len(d.Found) > 0 {
				verdicts.Deviating++
			} else {
				verdicts.Compliant++
			}
			return a.rows("deviation", d)
		})
		if err != nil {
			return err
		}
		for _, warning := range auditor.Warnings {
			_ = a.line("warning", reason{warning}) // the next write fails too
		}
		return a.line("summary", covered, verdicts)
	})
}

// ExportCopies implements ncmpv1.ConfigurationsServer.
func (s *Server) ExportCopies(call *ncmpv1.ExportCopiesRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		scan := fleet.Scan{Datastore: copies.Running, Choice: call.GetChoice(), At: timeOf(call.GetAt()), Plan: func(d *fleet.Device) (fleet.Inspection, error) {
			return fleet.Inspection{Parts: fleet.PartsOf(d.Version, fleet.AllParts), Rows: func(part document.Value, emit func([]byte) bool) {
				emit(appendMember(nil, part.Name, part.JSON.Raw))
			}}, nil
		}}
		covered, err := s.scanLines(ctx, a, scan, func(d *fleet.Device) error {
			return a.text(openLine("copy", d.Copy.AgeOf(d.Version)), `,"data":{`, strings.Join(d.Found, ","), "}}\n")
		})
		if err != nil {
			return err
		}
		return a.line("summary", covered)
	})
}

func appendMember(out []byte, name, json string) []byte {
	return append(append(document.AppendString(out, name), ':'), json...)
}

// timeOf is 0 for a time that is not set, and after the epoch for any other.
func timeOf(t *timestamppb.Timestamp) copies.Time {
	if t == nil {
		return 0
	}
	return max(1, copies.At(t.AsTime()))
}
