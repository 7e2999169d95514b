package console

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
)

const (
	pageSize = 100
	// unknown is the total of a list that the API does not count.
	unknown = -1
)

// A pager is a list's count, and its links back and forth.
type pager struct {
	Shown, Total, Number  int
	First, Previous, Next string
}

// pager keeps the cursors of the pages before in the address, since the API's only lead forward.
func (v visit) pager(shown, total int, next string) pager {
	query := v.Request().URL.Query()
	cursor, before := query.Get("cursor"), query["before"]
	link := func(cursor string, before []string) string {
		query["before"] = before
		if query.Set("cursor", cursor); cursor == "" {
			query.Del("cursor")
		}
		return "?" + query.Encode()
	}
	p := pager{Shown: shown, Total: total, Number: 1}
	if cursor != "" {
		p.Number, p.First, p.Previous = len(before)+2, link("", nil), link("", nil)
		if last := len(before) - 1; last >= 0 {
			p.Previous = link(before[last], before[:last])
		}
		before = append(slices.Clip(before), cursor)
	}
	if next != "" {
		p.Next = link(next, before)
	} else if cursor == "" && total == unknown {
		p.Total = shown
	}
	return p
}

func totalOf(header http.Header) int {
	total, err := strconv.Atoi(header.Get(httpx.HeaderTotal))
	if err != nil {
		return unknown
	}
	return total
}

// pageQuery is the query of a paged route, with those of the visit's parameters that are named and set.
func (v visit) pageQuery(names ...string) string {
	return v.pageQueryOfSize(pageSize, names...)
}

func (v visit) pageQueryOfSize(size int, names ...string) string {
	query := url.Values{"limit": {strconv.Itoa(size)}}
	for _, name := range append(names, "cursor") {
		if value := v.field(name); value != "" {
			query.Set(name, value)
		}
	}
	return "?" + query.Encode()
}

// field is a parameter of the address, as the user means it.
func (v visit) field(name string) string {
	return strings.TrimSpace(v.Request().URL.Query().Get(name))
}

// A window picks one page out of items that are counted as they pass.
type window struct {
	start, size, count int
}

func (v visit) window(size int) *window {
	start, _ := strconv.Atoi(v.field("cursor")) // the first page will do for a bad one
	return &window{start: min(max(start, 0), 1<<30), size: size}
}

// takes counts an item, and tells whether it is on the page.
func (w *window) takes() bool {
	w.count++
	return w.count > w.start && w.count <= w.start+w.size
}

func (w *window) pager(v visit) pager {
	next := ""
	if w.count > w.start+w.size {
		next = strconv.Itoa(w.start + w.size)
	}
	return v.pager(min(max(w.count-w.start, 0), w.size), w.count, next)
}

// pageOf pages a list that the API gives whole.
func pageOf[T any](v visit, all []T, size int) ([]T, pager) {
	w := v.window(size)
	w.count = len(all)
	return all[min(w.start, len(all)):min(w.start+size, len(all))], w.pager(v)
}

// A filter is a text that the user looks for, in either case.
type filter string

func (v visit) filter() filter {
	return filter(strings.ToLower(v.field("find")))
}

func (f filter) finds(texts ...string) bool {
	return f == "" || slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), string(f)) })
}
