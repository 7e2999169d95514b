package plugin

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"google.golang.org/protobuf/encoding/protojson"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// watchesPerPage fit NCMP's largest answer even with the longest paths.
const watchesPerPage = 5000

// watchList is what the server needs for ListWatches.
type watchList struct {
	stored  WatchLister
	status  *watchStatus
	started time.Time
}

func (s *server) ListWatches(ctx context.Context, request *dmiv1.ListWatchesRequest) (*dmiv1.ListWatchesResponse, error) {
	return answer(ctx, s, func() (*dmiv1.ListWatchesResponse, error) {
		if s.watches == nil {
			return nil, Errorf(http.StatusNotImplemented, "the plugin does not list its watches")
		}
		page := &dmiv1.ListWatchesResponse{Urls: s.settings.URLs, StartedAt: s.watches.started.UnixMilli()}
		if request.GetCursor() == "" {
			page.Lost = s.watches.status.list()
		}
		if request.GetStatusOnly() {
			return page, nil
		}
		watches, err := s.watches.stored.ListWatches(ctx, request.GetCursor(), watchesPerPage)
		for _, w := range watches {
			page.Watches = append(page.Watches, &dmiv1.Watch{HandleId: w.DeviceID, Datastore: w.Datastore, Path: w.Path, Selector: w.Selector})
		}
		if len(watches) == watchesPerPage {
			page.Next = watches[len(watches)-1].Key()
		}
		return page, err
	})
}

func (s *server) getWatches(c echo.Context) error {
	page, err := s.ListWatches(c.Request().Context(), &dmiv1.ListWatchesRequest{StatusOnly: c.QueryParam("statusOnly") == "true", Cursor: c.QueryParam("cursor")})
	if err != nil {
		return err
	}
	body, err := protojson.Marshal(page)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, body)
}
