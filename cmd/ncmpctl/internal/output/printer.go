// Package output prints for people and for scripts. What devices say stays text.
package output

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/safetext"
)

// Format is how lists and objects are printed.
type Format struct {
	Output string `short:"o" enum:"table,json,csv" default:"table" help:"The format: ${enum}."`
}

// Column is a heading, and the gjson path of its value.
type Column struct {
	Heading, Path string
}

// List prints JSON objects, as an array or as rows.
func (f Format) List(items []json.RawMessage, columns ...Column) error {
	if f.Output == "json" {
		array := []byte("[")
		for i, item := range items {
			if i > 0 {
				array = append(array, ',')
			}
			array = append(array, item...)
		}
		return JSON(append(array, ']'))
	}
	return f.Rows(rowsOf(items, columns))
}

// rowsOf starts with the headings.
func rowsOf(items []json.RawMessage, columns []Column) [][]string {
	rows := make([][]string, 1+len(items))
	for _, column := range columns {
		rows[0] = append(rows[0], column.Heading)
		for i, item := range items {
			rows[1+i] = append(rows[1+i], gjson.GetBytes(item, column.Path).String())
		}
	}
	return rows
}

// Object prints a JSON object, or the fields of it that have a value.
func (f Format) Object(item json.RawMessage, fields ...Column) error {
	switch f.Output {
	case "json":
		return JSON(item)
	case "csv":
		return f.List([]json.RawMessage{item}, fields...)
	}
	var rows [][]string
	for _, field := range fields {
		if value := gjson.GetBytes(item, field.Path).String(); value != "" && value != "{}" {
			rows = append(rows, []string{field.Heading, value})
		}
	}
	return f.Rows(rows)
}

// Section prints a further table for people. JSON has it in the object before it, and CSV holds one table.
func (f Format) Section(items []json.RawMessage, columns ...Column) error {
	if f.Output != "table" || len(items) == 0 {
		return nil
	}
	fmt.Println()
	return f.List(items, columns...)
}

// Rows prints cells as a table or as CSV.
func (f Format) Rows(rows [][]string) error {
	out := bufio.NewWriter(os.Stdout)
	if err := f.write(out, rows); err != nil {
		return err
	}
	return out.Flush()
}

func (f Format) write(out io.Writer, rows [][]string) error {
	clean := safetext.Line
	if f.Output == "csv" {
		clean = safetext.Cell
	}
	for _, row := range rows {
		for i := range row {
			row[i] = clean(row[i])
		}
	}
	if f.Output == "csv" {
		return csv.NewWriter(out).WriteAll(rows)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		if _, err := fmt.Fprintln(table, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

// JSON prints a value indented, with its order and its digits.
func JSON(value []byte) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, value, "", "  "); err != nil {
		return err
	}
	_, err := fmt.Println(safetext.Lines(strings.TrimSpace(indented.String())))
	return err
}

// Note tells the person something on standard error, beside what a script reads.
func Note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, safetext.Line(fmt.Sprintf(format, args...)))
}
