package deadletters

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/kafka"
)

// List returns a page of letters, newest first. A cursor holds, for each
// partition, the offset below which letters have yet to be listed.
func (d *Topic) List(ctx context.Context, cursor string, limit int) (page []Letter, next string, total int, err error) {
	err = d.browse(ctx, func(browser *kafka.Browser, spans []kafka.Span) error {
		for _, span := range spans {
			total += int(span.End - span.First)
		}
		if err := narrow(spans, cursor); err != nil {
			return err
		}
		tails := make([]tail, len(spans))
		for i, span := range spans {
			tails[i].Span = span
			tails[i].First = max(span.First, span.End-int64(limit))
			if err := browser.Read(ctx, tails[i].Span, tails[i].add); err != nil {
				return err
			}
		}
		page = takeNewest(tails, limit)
		ends, more := make([]string, len(spans)), false
		for i, t := range tails {
			ends[i], more = strconv.FormatInt(t.end(), 10), more || t.end() > spans[i].First
		}
		if more {
			next = strings.Join(ends, "_")
		}
		return nil
	})
	if len(page) > 0 {
		d.addReplays(ctx, page)
	}
	return page, next, total, err
}

func narrow(spans []kafka.Span, cursor string) error {
	if cursor == "" {
		return nil
	}
	ends := strings.Split(cursor, "_")
	for i := range spans {
		var end uint64 // a partition that was added since holds only newer letters
		if i < len(ends) {
			var err error
			if end, err = strconv.ParseUint(ends[i], 10, 62); err != nil {
				return problem.Invalid("Parameter 'cursor' is invalid", "Give the `next` of the page before.")
			}
		}
		spans[i].End = min(spans[i].End, int64(end))
	}
	return nil
}

// A tail is the last letters of a partition that are not on a page yet.
type tail struct {
	kafka.Span
	letters []Letter
}

func (t *tail) add(record kafka.Record) {
	size := len(record.Value)
	record.Key, record.Value = nil, nil
	t.letters = append(t.letters, Letter{Record: record, ValueBytes: size})
}

func (t tail) newest() Letter {
	return t.letters[len(t.letters)-1]
}

func (t tail) end() int64 {
	if len(t.letters) == 0 {
		return t.First
	}
	return t.newest().Offset + 1
}

func takeNewest(tails []tail, limit int) (page []Letter) {
	for len(page) < limit && slices.ContainsFunc(tails, func(t tail) bool { return len(t.letters) > 0 }) {
		var from *tail
		for i, t := range tails {
			if len(t.letters) > 0 && (from == nil || t.newest().Time.After(from.newest().Time)) {
				from = &tails[i]
			}
		}
		page, from.letters = append(page, from.newest()), from.letters[:len(from.letters)-1]
	}
	return page
}
