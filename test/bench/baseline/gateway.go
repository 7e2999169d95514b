package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

type operation struct {
	Operation, OperationID, Datastore, ResourceIdentifier, Options string
	TargetIDs                                                      []string
	Data                                                           json.RawMessage
}

func (s settings) mountGateway(routes *http.ServeMux) {
	forwarder := dmiv1.NewDmiClient(must(grpc.NewClient(s.Forwarder, grpc.WithTransportCredentials(insecure.NewCredentials()))))
	proxy, plugins := s.proxy(), must(dmi.NewPlugins(s.Settings, zerolog.Nop()))
	writer := s.newWriter(plugins)

	routes.HandleFunc("GET /ncmp/v1/ch/{ref}/data/ds/{datastore}", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if !query.Has("topic") {
			proxy.ServeHTTP(w, r)
			return
		}
		id := uuid.NewString()
		must(forwarder.StartRead(r.Context(), &dmiv1.StartReadRequest{RequestId: id, Topic: query.Get("topic"), Read: &dmiv1.ReadRequest{
			Handle:   handleOf(r.PathValue("ref")),
			Resource: &dmiv1.Resource{Datastore: r.PathValue("datastore"), Identifier: query.Get("resourceIdentifier"), Options: query.Get("options")},
		}}))
		fmt.Fprintf(w, `{"requestId":%q}`, id)
	})

	plugin := must(url.Parse(s.Plugins[1]))
	routes.Handle("/ProvMnS/", &httputil.ReverseProxy{Transport: proxy.Transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(plugin) }})

	// A batch of reads goes straight to the stub, in the chunks that NCMP would send.
	routes.HandleFunc("POST /ncmp/v1/data", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Operations []operation }
		check(json.NewDecoder(r.Body).Decode(&body))
		id := uuid.NewString()
		for _, o := range body.Operations {
			if o.Operation != "read" {
				go writer.write(id, r.URL.Query().Get("topic"), o)
				continue
			}
			byPlugin := map[string][]*dmiv1.Handle{}
			for _, reference := range o.TargetIDs {
				handle := handleOf(reference)
				byPlugin[s.pluginOf(handle)] = append(byPlugin[s.pluginOf(handle)], handle)
			}
			resource := &dmiv1.Resource{Datastore: o.Datastore, Identifier: o.ResourceIdentifier, Options: o.Options}
			for plugin, handles := range byPlugin {
				for chunk := range slices.Chunk(handles, 500) {
					check(must(plugins.At(plugin)).StartBatch(r.Context(), &dmiv1.StartBatchRequest{
						RequestId: id, Topic: r.URL.Query().Get("topic"), Reads: []*dmiv1.BatchRead{{OperationId: o.OperationID, Resource: resource, Handles: chunk}},
					}))
				}
			}
		}
		fmt.Fprintf(w, `{"requestId":%q}`, id)
	})
}

// proxy sends the REST plugin the request that NCMP would.
func (s settings) proxy() *httputil.ReverseProxy {
	const body = `{"operation":"read","cmHandleProperties":{},"moduleSetTag":"stub"}`
	plugin := must(url.Parse(s.Plugins[1]))
	return &httputil.ReverseProxy{
		Transport: &http.Transport{MaxIdleConnsPerHost: s.MaxCalls, MaxConnsPerHost: s.MaxCalls},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Method, r.Out.Host = http.MethodPost, ""
			r.Out.URL = plugin.JoinPath("dmi/v1/ch", handleOf(r.In.PathValue("ref")).GetId(), "data/ds", r.In.PathValue("datastore"))
			r.Out.URL.Path, r.Out.URL.RawQuery = "/"+r.Out.URL.Path, r.In.URL.RawQuery
			r.Out.Body, r.Out.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
			r.Out.Header.Set("Accept", "application/json")
		},
	}
}
