package api

import (
	"bufio"
	"bytes"
	"cmp"
	"slices"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/plainjson"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	pieceBytes       = 64 << 10
	progressInterval = 500 * time.Millisecond
)

// An answer is the body of a REST response. After an error, every write fails.
// Nothing is sent until a piece is full, so a small one can still fail with a status.
type answer struct {
	*bufio.Writer
	owner budget.Owner
	// next goes out with the next data.
	next         *ncmpv1.AnswerPiece
	lastProgress time.Time
}

type sender func([]byte) error

func (send sender) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, pieceBytes) {
		if err := send(piece); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func newAnswer(stream pieces, owner budget.Owner) *answer {
	a := &answer{owner: owner, next: &ncmpv1.AnswerPiece{}, lastProgress: time.Now()}
	a.Writer = bufio.NewWriterSize(sender(func(data []byte) error {
		piece := a.next
		piece.Data, a.next = bytes.Clone(data), &ncmpv1.AnswerPiece{}
		return stream.Send(piece)
	}), pieceBytes)
	return a
}

// text writes pieces of JSON as they are.
func (a *answer) text(pieces ...string) (err error) {
	for _, piece := range pieces {
		_, err = a.WriteString(piece)
	}
	return err
}

// line writes one object of NDJSON, with the members of some structs.
func (a *answer) line(kind string, values ...any) error {
	return a.text(openLine(kind, values...), "}\n")
}

// openLine leaves its object open.
func openLine(kind string, values ...any) string {
	line := `{"type":"` + kind + `"`
	for _, value := range values {
		line += "," + members(value)
	}
	return line
}

// members is the JSON of a struct that has some, without its braces.
func members(value any) string {
	text := plainjson.String(value)
	return text[1 : len(text)-1]
}

type progress struct {
	Done   int `json:"done"`
	Failed int `json:"failed"`
	Total  int `json:"total"`
}

// progress sends a line now and then, which also keeps proxies from closing a quiet connection.
func (a *answer) progress(p progress) error {
	if time.Since(a.lastProgress) < progressInterval {
		return nil
	}
	a.lastProgress = time.Now()
	return cmp.Or(a.line("progress", p), a.Flush())
}

type reason struct {
	Reason string `json:"reason"`
}
