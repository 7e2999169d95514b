package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"example.com/ncmp/internal/cpspath"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/internal/safetext"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
	"example.com/ncmp/services/config-manager/internal/fleet"
)

const maxLeaves = 100

func parsePath(text string) (*cpspath.Path, error) {
	path, err := cpspath.Parse(text)
	if err != nil {
		return nil, problem.Invalid("Error while parsing cpsPath expression", "The cps-path is wrong %v.", err)
	}
	return path, nil
}

// QueryCopies implements ncmpv1.ConfigurationsServer.
func (s *Server) QueryCopies(call *ncmpv1.QueryCopiesRequest, stream pieces) error {
	return s.respond(stream, func(ctx context.Context, a *answer) error {
		path, err := parsePath(call.GetCpsPath())
		if err != nil {
			return err
		}
		leaves := call.GetLeaves()
		if len(leaves) > maxLeaves {
			return problem.TooLarge("Too many leaves", "A query shows at most %d.", maxLeaves)
		}
		scan := fleet.Scan{Datastore: copies.Running, Choice: call.GetChoice()}
		if call.GetOperational() {
			scan.Datastore = copies.Operational
		}
		if call.GetCsv() {
			return s.queryAsCSV(ctx, a, scan, path, leaves)
		}
		scan.Plan = planQuery(path, func(row []byte, m document.Match) []byte {
			row = document.AppendString(append(row, `{"xpath":`...), m.XPath())
			return append(m.AppendLeaves(append(row, `,"leaves":`...), leaves), '}')
		})
		var found struct {
			Matches int `json:"matches"`
		}
		covered, err := s.scanLines(ctx, a, scan, func(d *fleet.Device) error {
			found.Matches += len(d.Found)
			return a.rows("match", d)
		})
		if err != nil {
			return err
		}
		return a.line("summary", covered, found)
	})
}

func planQuery(path *cpspath.Path, appendRow func([]byte, document.Match) []byte) func(*fleet.Device) (fleet.Inspection, error) {
	query := document.NewQuery(path, true)
	var row []byte
	rows := func(part document.Value, emit func([]byte) bool) {
		query.Each(part, func(m document.Match) bool {
			row = appendRow(row[:0], m)
			return emit(row)
		})
	}
	return func(d *fleet.Device) (fleet.Inspection, error) {
		return fleet.Inspection{Parts: fleet.PartsOf(d.Version, query.Reaches), Key: "query", Rows: rows}, nil
	}
}

// queryAsCSV gives a device that was not checked a row too, with the reason in the column problem.
func (s *Server) queryAsCSV(ctx context.Context, a *answer, scan fleet.Scan, path *cpspath.Path, leaves []string) error {
	if len(leaves) == 0 && path.Attribute.Text != "" {
		leaves = []string{document.LocalName(path.Attribute.Text)}
	}
	var line bytes.Buffer
	writer := csv.NewWriter(&line)
	record := func(cells ...string) []byte {
		for i, cell := range cells {
			cells[i] = safetext.Cell(cell)
		}
		line.Reset()
		_ = writer.WriteAll([][]string{cells}) // a buffer takes all
		return bytes.TrimSuffix(line.Bytes(), []byte("\n"))
	}
	scan.Owner, scan.Settle = a.owner, s.Store.SettleDeadline()
	scan.Plan = planQuery(path, func(row []byte, m document.Match) []byte {
		cells := []string{m.XPath()}
		for _, name := range leaves {
			cells = append(cells, document.Value{JSON: m.Leaves(name)}.Text())
		}
		return append(row, record(cells...)...)
	})
	scan.Visit = func(d *fleet.Device) (err error) {
		readAt, rows := "", d.Found
		if d.Version.Number > 0 {
			readAt = d.Version.ReadAt.String()
		}
		if d.Unchecked != "" {
			rows = []string{strings.Repeat(",", len(leaves))}
		}
		start := string(record(d.Copy.HandleID, readAt, strconv.FormatBool(d.Copy.Stale()), cmp.Or(d.Unchecked, d.Copy.Doubt(copies.Now(), s.Store.Schedule))))
		for _, row := range rows {
			err = a.text(start, ",", row, "\n")
		}
		return err
	}
	_ = a.text(string(record(slices.Concat([]string{"cmHandleId", "readAt", "stale", "problem", "xpath"}, leaves)...)), "\n") // the next write fails too
	return s.Run(ctx, scan)
}
