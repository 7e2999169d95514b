package httpx

import "github.com/labstack/echo/v4"

const arrayPieceBytes = 64 << 10

// An Array streams a JSON array, so that memory does not grow with the answer.
// One that breaks off lacks its closing bracket, so no client takes it for whole.
type Array struct {
	response *echo.Response
	pending  []byte
	started  bool
}

// NewArray sends nothing yet, so the handler can still fail with a status.
func NewArray(c echo.Context) *Array {
	return &Array{response: c.Response(), pending: []byte("[")}
}

// WriteArray streams a whole list.
func WriteArray[T any](c echo.Context, items []T, appendItem func([]byte, T) []byte) error {
	a := NewArray(c)
	for _, item := range items {
		if err := a.Add(func(to []byte) []byte { return appendItem(to, item) }); err != nil {
			return err
		}
	}
	return a.End()
}

// Add appends one element.
func (a *Array) Add(appendElement func([]byte) []byte) error {
	if a.started {
		a.pending = append(a.pending, ',')
	}
	a.pending, a.started = appendElement(a.pending), true
	if len(a.pending) < arrayPieceBytes {
		return nil
	}
	return a.send()
}

// End closes the array.
func (a *Array) End() error {
	a.pending = append(a.pending, ']')
	return a.send()
}

func (a *Array) send() error {
	if !a.response.Committed {
		a.response.Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	}
	_, err := a.response.Write(a.pending)
	a.pending = a.pending[:0]
	return err
}
