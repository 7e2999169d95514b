package configurations

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/params"
)

// handleID takes a reference that names nothing for the id of a handle that was removed, whose history may remain.
func (a API) handleID(c echo.Context, reference string) (string, error) {
	h, err := a.Inventory.Get(c.Request().Context(), reference)
	if err == nil {
		return h.ID, nil
	}
	if refusal := problem.Of(err); refusal != nil && refusal.Status == http.StatusNotFound {
		return strings.ToValidUTF8(reference, "?"), nil
	}
	return "", err
}

// timeOf is nil for an empty parameter. A plus sign that was not escaped arrives as a space.
func timeOf(query *params.Set, name string) *timestamppb.Timestamp {
	if query.Values[name] == "" {
		return nil
	}
	at, err := time.Parse(time.RFC3339, strings.ReplaceAll(query.Values[name], " ", "+"))
	if err != nil {
		query.Failf("%s must be a time such as 2026-03-01T10:15:00Z.", name)
	}
	return timestamppb.New(at)
}

// versionOf reads a version's number, or a time.
func versionOf(query *params.Set, name, handleID string) *ncmpv1.VersionChoice {
	if _, err := strconv.Atoi(query.Values[name]); err == nil {
		return &ncmpv1.VersionChoice{HandleId: handleID, Number: int32(query.Number(name, 1, math.MaxInt32))}
	}
	return &ncmpv1.VersionChoice{HandleId: handleID, At: timeOf(query, name)}
}

func (a API) show(c echo.Context) error {
	id, err := a.handleID(c, service.PathParam(c, "ref"))
	query := httpx.Query(c)
	version := versionOf(query, "at", id)
	if err := cmp.Or(query.Err(), err); err != nil {
		return err
	}
	return relay(c, mediaJSON, a.Manager.GetCopy, &ncmpv1.GetCopyRequest{Version: version})
}

func (a API) release(c echo.Context) error {
	id, err := a.handleID(c, service.PathParam(c, "ref"))
	if err == nil {
		_, err = ask(c, a.Manager.ReleaseCopy, &ncmpv1.ReleaseCopyRequest{HandleId: id})
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (a API) versions(c echo.Context) error {
	id, err := a.handleID(c, service.PathParam(c, "ref"))
	page := httpx.PageOf(c, 20, 100)
	list := &ncmpv1.ListVersionsRequest{HandleId: id, Limit: int32(page.Limit), Before: int32(page.Number("cursor", 1, math.MaxInt32))}
	if err := cmp.Or(page.Err(), err); err != nil {
		return err
	}
	return relay(c, mediaJSON, a.Manager.ListVersions, list)
}

func (a API) diff(c echo.Context) error {
	query, reference := httpx.Query(c), service.PathParam(c, "ref")
	id, err := a.handleID(c, reference)
	other, otherErr := a.handleID(c, cmp.Or(query.Values["with"], reference))
	diff := &ncmpv1.DiffCopiesRequest{From: versionOf(query, "from", id), To: versionOf(query, "to", other)}
	if err := cmp.Or(query.Err(), err, otherErr); err != nil {
		return err
	}
	return relay(c, mediaJSON, a.Manager.DiffCopies, diff)
}
