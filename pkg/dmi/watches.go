package dmi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"example.com/ncmp/pkg/dmi/restapi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// ErrNoWatchList is the error of ListWatches for a plugin that lacks the call, as ONAP's do.
var ErrNoWatchList = errors.New("the plugin does not list its watches")

// ListWatches calls the plugin at a URL. Any error but ErrNoWatchList is an *Error.
func (p *Plugins) ListWatches(ctx context.Context, pluginURL string, request *dmiv1.ListWatchesRequest) (page *dmiv1.ListWatchesResponse, err error) {
	client, err := p.connect(pluginURL)
	switch c := client.(type) {
	case *grpcClient:
		page, err = c.plugin.ListWatches(ctx, request)
	case *restClient:
		page, err = c.listWatches(ctx, request)
	}
	if err != nil {
		if failure := AsError(err); failure.Kind != Refused || failure.Status >= 500 && failure.Status != http.StatusNotImplemented || failure.Status == http.StatusUnauthorized {
			return nil, err
		}
	}
	// A plugin that does not know the URL would not read the requests that are addressed to it either.
	if !slices.ContainsFunc(page.GetUrls(), func(own string) bool { return SameURL(own, pluginURL) }) {
		return nil, ErrNoWatchList
	}
	return page, nil
}

// SameURL tells whether two spellings address one plugin.
func SameURL(a, b string) bool {
	return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/")
}

// listWatches takes any other answer for an empty one.
func (c *restClient) listWatches(ctx context.Context, request *dmiv1.ListWatchesRequest) (*dmiv1.ListWatchesResponse, error) {
	query := url.Values{"statusOnly": {strconv.FormatBool(request.GetStatusOnly())}, "cursor": {request.GetCursor()}}
	answer, err := c.call(ctx, http.MethodGet, restapi.WatchesPath+"?"+query.Encode(), "", nil)
	page := &dmiv1.ListWatchesResponse{}
	if err != nil || (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(answer.Body, page) != nil {
		return nil, err
	}
	return page, nil
}
