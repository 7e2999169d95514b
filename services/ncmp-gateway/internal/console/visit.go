package console

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
)

const (
	// callTimeout ends a call before live.js gives its page up.
	callTimeout = 8 * time.Second
	// slowTimeout is for a call that reads a device, or scans a fleet.
	slowTimeout = 2 * time.Minute
)

// A user is who the API says that the visitor is.
type user struct {
	apitypes.Caller
}

// Has tells whether the user has a role.
func (u user) Has(role string) bool {
	return slices.Contains(u.Roles, role)
}

// SeesOnlyOwn tells whether the API hides other clients' requests, roll-outs, subscriptions and previews.
func (u user) SeesOnlyOwn() bool {
	return !u.Has("admin")
}

// A visit is a browser's request, and makes the API calls for it. Its calls may run side by side.
type visit struct {
	echo.Context
	api  http.Handler
	user user

	ctx     context.Context
	timeout time.Duration
	headers http.Header
}

// newVisit makes the one call of a page that counts toward the user's rate.
func newVisit(c echo.Context, api http.Handler) (visit, error) {
	v := visit{Context: c, api: api, ctx: c.Request().Context(), timeout: callTimeout, headers: http.Header{}}
	if token := tokenOf(c); token != "" {
		v.headers.Set(echo.HeaderAuthorization, "Bearer "+token)
	}
	if login := c.Request().Header.Values(echo.HeaderAuthorization); login != nil {
		v.headers[echo.HeaderAuthorization] = login
	}
	err := v.get("/ncmp/v1/caller", &v.user)
	// A form and the page after it come within one second, which is over the lowest rate.
	if statusOf(err) == http.StatusTooManyRequests && backoff.Sleep(v.ctx, time.Second) {
		err = v.get("/ncmp/v1/caller", &v.user)
	}
	v.ctx = access.WithCounted(v.ctx)
	return v, err
}

func (v visit) within(timeout time.Duration) visit {
	v.timeout = timeout
	return v
}

func (v visit) withHeader(name, value string) visit {
	v.headers = v.headers.Clone()
	v.headers.Set(name, value)
	return v
}

// toDevice lets the API see that another site's page has sent the browser here, so that it can refuse.
func (v visit) toDevice() visit {
	return v.within(slowTimeout).withHeader("Sec-Fetch-Site", v.Request().Header.Get("Sec-Fetch-Site"))
}

// param returns a path parameter as it goes into another path.
func (v visit) param(name string) string {
	return url.PathEscape(service.PathParam(v, name))
}

// redirect ends a form's request.
func (v visit) redirect(to string, err error) (page, error) {
	if err != nil {
		return page{}, err
	}
	return page{}, v.Redirect(http.StatusSeeOther, to)
}

// owned adds to a 404 what the API does not tell a client that asks for another's item.
func (v visit) owned(err error) error {
	if refused, _ := errors.AsType[*failure](err); statusOf(err) == http.StatusNotFound && v.user.SeesOnlyOwn() {
		refused.Details = "It is another client's, which only an admin can see, or it does not exist any more."
	}
	return err
}

func (v visit) get(path string, into any) error {
	_, err := v.call(http.MethodGet, path, nil, into)
	return err
}

func (v visit) post(path string, body, into any) error {
	_, err := v.call(http.MethodPost, path, body, into)
	return err
}

// call decodes numbers as they are written. A *[]byte gets the answer as it is.
func (v visit) call(method, path string, body, into any) (http.Header, error) {
	got := &answer{header: http.Header{}}
	if err := v.exchange(method, path, body, got); err != nil {
		return nil, err
	}
	if raw, isRaw := into.(*[]byte); isRaw {
		*raw = got.body.Bytes()
		return got.header, nil
	}
	return got.header, decode(got.body.Bytes(), into)
}

// eachLine visits an answer in NDJSON as it comes, until visitLine fails.
func (v visit) eachLine(method, path string, body any, visitLine func([]byte) error) error {
	return v.exchange(method, path, body, &answer{header: http.Header{}, visitLine: visitLine})
}

func (v visit) exchange(method, path string, body any, got *answer) error {
	ctx, cancel := context.WithTimeout(v.ctx, v.timeout)
	defer cancel()
	request, err := v.newRequest(ctx, method, path, body)
	if err != nil {
		return err
	}
	v.api.ServeHTTP(got, request)
	if got.failed() && ctx.Err() != nil {
		return &failure{Status: http.StatusGatewayTimeout, Message: "A service did not answer", Details: "The console waited for " + v.timeout.String() + "."}
	}
	return cmp.Or(got.err, got.failure())
}

func (v visit) newRequest(ctx context.Context, method, path string, body any) (*http.Request, error) {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, path, &encoded)
	if err != nil {
		return nil, err
	}
	request.RemoteAddr, request.Header = v.Request().RemoteAddr, v.headers.Clone()
	if body != nil {
		request.Header.Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	}
	return request, nil
}

func decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return &failure{Status: http.StatusBadGateway, Message: "The answer broke off", Details: "Load the page again."}
	}
	return nil
}
