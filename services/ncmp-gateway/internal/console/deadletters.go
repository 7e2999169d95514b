package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"example.com/ncmp/internal/apitypes"
)

const lettersPath = "/ncmp/v1/dead-letters"

func deadLetters(v visit) (page, error) {
	data := struct {
		apitypes.DeadLetterPage
		Find string
		// Searched counts the letters that the filter was held against.
		Searched int
		Pager    pager
	}{Find: v.field("find")}
	query, find := v.pageQuery(), v.filter()
	if find != "" {
		query = v.pageQueryOfSize(10 * pageSize)
	}
	header, err := v.call(http.MethodGet, lettersPath+query, nil, &data.DeadLetterPage)
	total := totalOf(header)
	if find != "" {
		data.Searched, total = len(data.DeadLetters), unknown
	}
	data.DeadLetters = slices.DeleteFunc(data.DeadLetters, func(l apitypes.DeadLetter) bool {
		return !find.finds(l.Reason, l.Details, l.Origin.Topic, l.Destination, l.CorrelationID)
	})
	data.Pager = v.pager(len(data.DeadLetters), total, data.Next)
	return page{Template: "dead-letters", Title: "Dead letters", Data: data}, err
}

func deadLetter(v visit) (page, error) {
	var letter apitypes.DeadLetter
	err := v.get(lettersPath+"/"+v.param("id"), &letter)
	return page{Template: "dead-letter", Title: "Dead letter " + letter.ID, Data: letter}, err
}

// replayLetter names the replays that the user has seen, so that a second click does nothing.
func replayLetter(v visit) (page, error) {
	path := "/" + v.param("id")
	return v.redirect("/ui/dead-letters"+path, v.post(lettersPath+path+"/replay?replays="+url.QueryEscape(cmp.Or(v.field("replays"), "0")), nil, &struct{}{}))
}
