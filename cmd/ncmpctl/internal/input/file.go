// Package input reads the files that users give the command line.
package input

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes is the gateway's default limit on a body.
const maxBytes = 32 << 20

// File is a text in UTF-8, and where it came from.
type File struct {
	Name string
	Text []byte
}

// Error is a fault in a file. Nothing has been sent.
type Error struct {
	File string
	// Line is zero for a fault of the whole file.
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s, line %d: %s", e.File, e.Line, e.Cause)
}

func (f File) fault(line int, cause string, args ...any) error {
	return &Error{f.Name, line, fmt.Sprintf(cause, args...)}
}

func (f File) lineAt(offset int) int {
	return 1 + bytes.Count(f.Text[:min(offset, len(f.Text))], []byte("\n"))
}

// Read reads a file, or standard input for "-". It gives up on a terminal or a pipe when ctx ends.
func Read(ctx context.Context, path string) (File, error) {
	var file File
	done := make(chan error, 1)
	go func() {
		var err error
		file, err = readFile(path)
		done <- err
	}()
	select {
	case err := <-done:
		return file, err
	case <-ctx.Done():
		return File{}, &Error{File: path, Cause: "interrupted before its end"}
	}
}

func readFile(path string) (File, error) {
	if path == "-" {
		return decode("standard input", os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	return decode(path, file)
}

func decode(name string, source io.Reader) (f File, err error) {
	f.Name = name
	f.Text, err = io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(encoding.Nop.NewDecoder())), maxBytes+1))
	switch {
	case err != nil:
		return f, fmt.Errorf("%s: %w", name, err)
	case len(f.Text) > maxBytes:
		return f, f.fault(0, "it is over %d MiB; split it", maxBytes>>20)
	case len(bytes.TrimSpace(f.Text)) == 0:
		return f, f.fault(0, "it is empty")
	}
	for offset, r := range string(f.Text) {
		if r == 0 || r == utf8.RuneError {
			return f, f.fault(f.lineAt(offset), `it is not text in UTF-8; save it as that (in Excel, "CSV UTF-8")`)
		}
	}
	return f, nil
}
