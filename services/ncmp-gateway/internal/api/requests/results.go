package requests

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
)

const (
	// streamOutage is how long a stream that has begun waits for the forwarder to come back.
	streamOutage = time.Minute
	// pageCost is the memory for a page of results, as a message and as lines, and pieceCost that for a piece of a large one.
	pageCost, pieceCost = 8 << 20, 1 << 20
	// downloadTimeout is how long a download waits for others to end.
	downloadTimeout = 2 * time.Second
)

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
	if err != nil {
		httpx.BreakOff(c.Response())
	}
	return err
}

func (a API) streamResults(c echo.Context, list *ncmpv1.ListResultsRequest) error {
	for idle, answered := 0, time.Now(); ; idle++ {
		before := list.GetAfter()
		lines, finished, err := a.nextLines(c.Request().Context(), list, httpx.Memory(c))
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
		if _, err := io.Copy(c.Response(), httpx.Memory(c).Offload(lines)); err != nil {
			return err
		}
		httpx.Memory(c).Release()
		if finished {
			_, err := c.Response().Write(nil) // renews the write deadline, for the stream's end
			return err
		}
		c.Response().Flush()
		if list.GetAfter() > before {
			idle = 0
		}
		if !a.Poller.Pause(c, idle, time.Duration(idle)*time.Second) {
			return errStreamCut
		}
	}
}

// nextLines moves list past the results that it returns.
func (a API) nextLines(ctx context.Context, list *ncmpv1.ListResultsRequest, memory *budget.Buffer) (_ []byte, finished bool, err error) {
	page, err := forwarder.AskWithMemory(ctx, memory, pageCost, a.Forwarder.ListResults, list)
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, result := range page.GetResults() {
		list.After++
		if err := encoder.Encode(resultLine{list.After, targetBodyOf(result.GetTarget()), result.GetMessage(), result.GetResult()}); err != nil {
			return nil, false, problem.New(http.StatusInternalServerError, "A kept result cannot be read", "It is number %d.", list.GetAfter())
		}
	}
	return lines.Bytes(), page.GetFinished(), err
}

func (a API) largeResult(c echo.Context) error {
	// A client's downloads count as one request, so that stalled ones leave half of the memory to others.
	memory := a.Memory.NewBuffer(budget.Owner{Client: access.From(c.Request().Context()).Name(), Request: "downloads"})
	defer memory.Release()
	if memory.Grow(c.Request().Context(), pieceCost, downloadTimeout) != nil {
		return problem.NoMemory()
	}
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
