package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/apitypes"
)

// maxAnswerBytes bounds what a page holds of one answer, or of one line.
const maxAnswerBytes = 32 << 20

// A failure is an error answer of the API.
type failure struct {
	Status           int
	Message, Details string

	challenge string
}

func (f *failure) Error() string {
	return f.Message
}

// statusOf is 0 for anything but a failure.
func statusOf(err error) int {
	if refused, _ := errors.AsType[*failure](err); refused != nil {
		return refused.Status
	}
	return 0
}

// An answer is an http.ResponseWriter in memory.
type answer struct {
	header http.Header
	status int
	body   bytes.Buffer
	// visitLine, if set, takes each line of a success out of the body.
	visitLine func([]byte) error
	err       error
}

func (a *answer) Header() http.Header    { return a.header }
func (a *answer) WriteHeader(status int) { a.status = status }
func (a *answer) Flush()                 {}

func (a *answer) failed() bool {
	return a.status >= http.StatusMultipleChoices
}

func (a *answer) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if a.err == nil && a.body.Len()+len(piece) > maxAnswerBytes {
			a.err = &failure{Status: http.StatusRequestEntityTooLarge, Message: "The answer is too large for a page", Details: "It is over 32 MiB. Ask for less, or use ncmpctl."}
		}
		if a.err != nil {
			break
		}
		if a.body.Write(piece); a.visitLine != nil && !a.failed() && bytes.HasSuffix(piece, []byte("\n")) {
			a.err = a.visitLine(a.body.Bytes())
			a.body.Reset()
		}
	}
	return len(data), a.err
}

func (a *answer) failure() error {
	if !a.failed() {
		return nil
	}
	var ours apitypes.Error
	var plugins apitypes.PluginError
	if json.Unmarshal(a.body.Bytes(), &ours) == nil && json.Unmarshal(a.body.Bytes(), &plugins) == nil && plugins.DmiResponse.HTTPCode != 0 {
		text := plugins.DmiResponse.Body
		_ = json.Unmarshal([]byte(text), &text) // ONAP quotes it once more
		ours.Details = fmt.Sprintf("The plugin's status is %d. %.2000s", plugins.DmiResponse.HTTPCode, text)
	}
	return &failure{a.status, cmp.Or(ours.Message, http.StatusText(a.status)), ours.Details, a.header.Get(echo.HeaderWWWAuthenticate)}
}
