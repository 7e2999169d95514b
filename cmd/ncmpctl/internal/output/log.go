package output

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/safetext"
)

// Log prints JSON objects as they come, each on one line.
type Log struct {
	// Brief gives the cells for people. They are not aligned, since later lines are not known yet.
	Brief func(gjson.Result) []string

	format  Format
	columns []Column
	headed  bool
}

// NewLog takes the columns for CSV.
func (f Format) NewLog(columns ...Column) *Log {
	return &Log{format: f, columns: columns}
}

// Print takes an object that has no line break.
func (l *Log) Print(item json.RawMessage) (err error) {
	switch l.format.Output {
	case "json":
		_, err = fmt.Println(safetext.Line(string(item)))
	case "csv":
		rows := rowsOf([]json.RawMessage{item}, l.columns)
		if l.headed {
			rows = rows[1:]
		}
		l.headed, err = true, l.format.Rows(rows)
	default:
		cells := slices.DeleteFunc(l.Brief(gjson.ParseBytes(item)), func(cell string) bool { return cell == "" })
		_, err = fmt.Println(safetext.Line(strings.Join(cells, "  ")))
	}
	return err
}
