package rest

import "github.com/labstack/echo/v4"

const arrayPieceBytes = 64 << 10

// An arrayAnswer streams a JSON array, so that memory does not grow with the answer.
// One that breaks off lacks its closing bracket, so no client takes it for whole.
type arrayAnswer struct {
	response *echo.Response
	pending  []byte
	started  bool
}

func newArrayAnswer(c echo.Context) *arrayAnswer {
	return &arrayAnswer{response: c.Response(), pending: []byte("[")}
}

func (a *arrayAnswer) add(appendElement func([]byte) []byte) error {
	if a.started {
		a.pending = append(a.pending, ',')
	}
	if a.pending, a.started = appendElement(a.pending), true; len(a.pending) < arrayPieceBytes {
		return nil
	}
	return a.send()
}

func (a *arrayAnswer) end() error {
	a.pending = append(a.pending, ']')
	return a.send()
}

func (a *arrayAnswer) send() error {
	if !a.response.Committed {
		a.response.Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	}
	_, err := a.response.Write(a.pending)
	a.pending = a.pending[:0]
	return err
}
