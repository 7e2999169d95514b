package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/service"
)

// A visit is a browser's request, and makes the API calls for it.
type visit struct {
	echo.Context
	api http.Handler
}

// A failure is an error answer of the API.
type failure struct {
	Status  int `json:"-"`
	Message string
	Details string

	challenge string
}

func (f *failure) Error() string {
	return f.Message
}

// param returns a path parameter as it goes into another path.
func (v visit) param(name string) string {
	return url.PathEscape(service.PathParam(v, name))
}

// pageQuery is the query of a paged route, with those of the visit's parameters that are named and set.
func (v visit) pageQuery(names ...string) string {
	query := url.Values{"limit": {"100"}}
	for _, name := range append(names, "cursor") {
		if value := strings.TrimSpace(v.QueryParam(name)); value != "" {
			query.Set(name, value)
		}
	}
	return "?" + query.Encode()
}

// nextPage is the link to this page from a cursor on. It is empty without one.
func (v visit) nextPage(cursor string) string {
	if cursor == "" {
		return ""
	}
	query := v.Request().URL.Query()
	query.Set("cursor", cursor)
	return "?" + query.Encode()
}

func (v visit) get(path string, into any) error {
	_, err := v.call(http.MethodGet, path, nil, into)
	return err
}

func (v visit) post(path string, into any) error {
	_, err := v.call(http.MethodPost, path, nil, into)
	return err
}

func (v visit) call(method, path string, body []byte, into any) (http.Header, error) {
	request, err := http.NewRequestWithContext(v.Request().Context(), method, path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.RemoteAddr = v.Request().RemoteAddr
	if token := tokenOf(v); token != "" {
		request.Header.Set(echo.HeaderAuthorization, "Bearer "+token)
	}
	if login := v.Request().Header.Values(echo.HeaderAuthorization); login != nil {
		request.Header[echo.HeaderAuthorization] = login
	}
	got := answer{header: http.Header{}}
	v.api.ServeHTTP(&got, request)
	if got.status = cmp.Or(got.status, http.StatusOK); got.status < http.StatusMultipleChoices {
		return got.header, json.Unmarshal(got.Bytes(), into)
	}
	refused := &failure{Status: got.status, challenge: got.header.Get(echo.HeaderWWWAuthenticate)}
	return nil, cmp.Or[error](json.Unmarshal(got.Bytes(), refused), refused)
}

// An answer is an http.ResponseWriter in memory.
type answer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }
