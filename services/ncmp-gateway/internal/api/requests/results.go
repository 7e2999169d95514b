package requests

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
)

// streamOutage is how long a stream that has begun waits for the forwarder to come back.
const streamOutage = time.Minute

var errStreamCut = errors.New("the stream ended before its request")

type resultLine struct {
	Number int32 `json:"number"`
	targetBody
	Message string          `json:"statusMessage"`
	Result  json.RawMessage `json:"result,omitempty"`
}

// results streams a request's kept results as NDJSON, until the request ends.
func (a API) results(c echo.Context) error {
	query := httpx.Query(c)
	list := &ncmpv1.ListResultsRequest{RequestId: pathText(c, "id"), After: int32(query.Number("after", 0, 1<<30))}
	if err := query.Err(); err != nil {
		return err
	}
	err := a.streamResults(c, list)
	if err != nil && c.Response().Committed {
		// A deadline in the past breaks the connection, so the client cannot take the stream for whole.
		_ = http.NewResponseController(c.Response()).SetWriteDeadline(time.Unix(1, 0))
	}
	return err
}

func (a API) streamResults(c echo.Context, list *ncmpv1.ListResultsRequest) error {
	lines := json.NewEncoder(c.Response())
	lines.SetEscapeHTML(false)
	for idle, answered := 0, time.Now(); ; idle++ {
		page, err := forwarder.Ask(c.Request().Context(), a.Forwarder.ListResults, list)
		if err == nil {
			answered = time.Now()
		} else if !c.Response().Committed || !problem.IsTemporary(err) || time.Since(answered) > streamOutage {
			return err
		}
		if !c.Response().Committed {
			c.Response().Header().Set(echo.HeaderContentType, "application/x-ndjson")
			c.Response().Header().Set("X-Accel-Buffering", "no") // or nginx holds the lines back
			c.Response().WriteHeader(http.StatusOK)
		}
		for _, result := range page.GetResults() {
			list.After, idle = list.After+1, 0
			if err := lines.Encode(resultLine{list.After, targetBodyOf(result.GetTarget()), result.GetMessage(), result.GetResult()}); err != nil {
				return err
			}
		}
		if page.GetFinished() {
			_, err := c.Response().Write(nil) // renews the write deadline, for the stream's end
			return err
		}
		c.Response().Flush()
		if !a.Poller.Pause(c, idle, time.Duration(idle)*time.Second) {
			return errStreamCut
		}
	}
}

func (a API) largeResult(c echo.Context) error {
	result, err := a.Forwarder.OpenLarge(c.Request().Context(), pathText(c, "id"), pathText(c, "sha256"))
	if err != nil {
		return err
	}
	digest, _ := hex.DecodeString(pathText(c, "sha256")) // it named a result
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, result.ContentType)
	header.Set("ETag", `"`+pathText(c, "sha256")+`"`)
	header.Set("Repr-Digest", "sha-256=:"+base64.StdEncoding.EncodeToString(digest)+":")
	httpx.Sandbox(header)
	http.ServeContent(c.Response(), c.Request(), "", time.Time{}, io.NewSectionReader(result, 0, result.Size))
	return nil
}
