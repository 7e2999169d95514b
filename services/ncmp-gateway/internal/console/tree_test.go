package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/assert"
)

func visitOf(query string) visit {
	return visit{Context: echo.New().NewContext(httptest.NewRequest(http.MethodGet, "/ui/x"+query, nil), nil)}
}

func TestATreeShowsWhatIsSought(t *testing.T) {
	data := []byte(`{"node":{"name":"a","cell":[{"id":1,"big":18446744073709551615},{"id":2,"tags":["x","Y"],"empty":{}}]}}`)
	assert.Equal(t, []node{{Name: "node", Children: []node{
		{Name: "name", Value: "a"},
		{Name: "cell=1", Children: []node{{Name: "id", Value: "1"}, {Name: "big", Value: "18446744073709551615"}}},
		{Name: "cell=2", Children: []node{{Name: "id", Value: "2"}, {Name: "tags", Value: "x"}, {Name: "tags", Value: "Y"}, {Name: "empty", Value: "{}"}}},
	}}}, treeOf(visitOf(""), data).Nodes)
	assert.Equal(t, 2, treeOf(visitOf("?find=CELL%3D1"), data).Pager.Total)
	assert.Equal(t, []node{{Name: "node", Children: []node{{Name: "cell=1", Children: []node{{Name: "big", Value: "18446744073709551615"}}}}}}, treeOf(visitOf("?find=8446"), data).Nodes)
	assert.Equal(t, []node{{Name: "data", Value: "<a/>"}}, treeOf(visitOf(""), []byte("<a/>")).Nodes)
	assert.Equal(t, 1, treeOf(visitOf(""), []byte(strings.Repeat(`{"a":`, 5000)+"1"+strings.Repeat("}", 5000))).Pager.Total)
}

func TestPagesLeadBackAndForth(t *testing.T) {
	all := make([]int, 250)
	for i := range all {
		all[i] = i
	}
	var seen []string
	look := func(query string) pager {
		items, p := pageOf(visitOf(query), all, 100)
		seen = append(seen, fmt.Sprintf("page %d: %d of %d from %d", p.Number, p.Shown, p.Total, items[0]))
		return p
	}
	last := look(look(look("?text=a").Next).Next)
	assert.Empty(t, last.Next)
	assert.Equal(t, "?text=a", last.First)
	assert.Empty(t, look(look(last.Previous).Previous).Previous)
	assert.Equal(t, []string{
		"page 1: 100 of 250 from 0", "page 2: 100 of 250 from 100", "page 3: 50 of 250 from 200", "page 2: 100 of 250 from 100", "page 1: 100 of 250 from 0",
	}, seen)
}
