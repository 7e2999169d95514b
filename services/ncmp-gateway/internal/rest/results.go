package rest

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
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
func (p Progress) results(c echo.Context) error {
	query, err := queryOf(c)
	if err != nil {
		return err
	}
	after, err := strconv.ParseUint(cmp.Or(query.Get("after"), "0"), 10, 30)
	if err != nil {
		return problem.Invalid("The query cannot be read", "after must be the number of a result.")
	}
	if err = p.streamResults(c, &ncmpv1.ListResultsRequest{RequestId: pathText(c, "id"), After: int32(after)}); err != nil && c.Response().Committed {
		// A deadline in the past breaks the connection, so the client cannot take the stream for whole.
		_ = http.NewResponseController(c.Response()).SetWriteDeadline(time.Unix(1, 0))
	}
	return err
}

func (p Progress) streamResults(c echo.Context, list *ncmpv1.ListResultsRequest) error {
	lines := json.NewEncoder(c.Response())
	lines.SetEscapeHTML(false)
	for idle, answered := 0, time.Now(); ; idle++ {
		page, err := forwarder.Ask(c.Request().Context(), p.Forwarder.ListResults, list)
		if err == nil {
			answered = time.Now()
		} else if !c.Response().Committed || !problem.IsPassing(err) || time.Since(answered) > streamOutage {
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
		if !p.pause(c, idle, time.Duration(idle)*time.Second) {
			return errStreamCut
		}
	}
}

func (p Progress) largeResult(c echo.Context) error {
	result, err := p.Forwarder.OpenLarge(c.Request().Context(), pathText(c, "id"), pathText(c, "sha256"))
	if err != nil {
		return err
	}
	digest, _ := hex.DecodeString(pathText(c, "sha256")) // it named a result
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, result.ContentType)
	header.Set("ETag", `"`+pathText(c, "sha256")+`"`)
	header.Set("Repr-Digest", "sha-256=:"+base64.StdEncoding.EncodeToString(digest)+":")
	keepFromRunning(header)
	http.ServeContent(c.Response(), c.Request(), "", time.Time{}, io.NewSectionReader(result, 0, result.Size))
	return nil
}
