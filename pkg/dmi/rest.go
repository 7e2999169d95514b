package dmi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"example.com/ncmp/pkg/dmi/restapi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// restClient speaks ONAP's REST API for plugins.
type restClient struct {
	http     *http.Transport
	base     string
	settings *Settings
	makeRoom func(context.Context) error
	// writeOptions are those of the one write that this copy of the client makes.
	writeOptions string
}

func newRESTClient(transport *http.Transport, u *url.URL, s *Settings) *restClient {
	return &restClient{http: transport, base: strings.TrimSuffix(u.String(), "/"), settings: s}
}

func (c *restClient) Read(ctx context.Context, read *dmiv1.ReadRequest) (Answer, error) {
	return checked(c.read(ctx, read, "", ""))
}

func (c *restClient) ReadInPieces(ctx context.Context, read *dmiv1.ReadRequest, makeRoom func(context.Context) error) (Answer, error) {
	careful := *c
	careful.makeRoom = makeRoom
	return careful.Read(ctx, read)
}

func (c *restClient) StartRead(ctx context.Context, start *dmiv1.StartReadRequest) (Answer, error) {
	answer, err := c.read(ctx, start.GetRead(), start.GetRequestId(), start.GetTopic())
	if err != nil || answer.Status != http.StatusOK || len(answer.Body) == 0 {
		return Answer{}, err
	}
	return checked(answer, nil)
}

func (c *restClient) read(ctx context.Context, read *dmiv1.ReadRequest, requestID, topic string) (Answer, error) {
	resource := read.GetResource()
	// A batch may name no resource, but this route requires one.
	target := dataPath(read.GetHandle(), resource.GetDatastore()) +
		query("resourceIdentifier", cmp.Or(resource.GetIdentifier(), "/"), "options", resource.GetOptions(), "topic", topic)
	answer, err := c.post(ctx, target, read.GetAccept(),
		restapi.DataRequest{Operation: restapi.Read, Device: device(read.GetHandle()), RequestID: requestID})
	if isMislabelledJSON(answer, read.GetAccept()) {
		answer.ContentType = "application/json"
	}
	return answer, err
}

// isMislabelledJSON finds the answer of a Spring plugin that gives its JSON the first type that the client accepts.
func isMislabelledJSON(a Answer, accept string) bool {
	if a.IsJSON() || !strings.Contains(strings.ToLower(accept), "application/json") && !strings.Contains(accept, "*/*") {
		return false
	}
	text := bytes.TrimSpace(a.Body)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && ValidJSON(text)
}

func (c *restClient) Write(ctx context.Context, write *dmiv1.WriteRequest) (Answer, error) {
	write, err := restrain(ctx, write, c.describeWrites)
	if err != nil {
		return Answer{}, err
	}
	operation := OperationName(write.GetOperation())
	if restrained := write.GetRestrainedOperation(); restrained != dmiv1.WriteOperation_WRITE_OPERATION_UNSPECIFIED {
		operation = restapi.Restrained + OperationName(restrained)
	}
	writer := *c
	writer.writeOptions = write.GetOptions()
	target := dataPath(write.GetHandle(), Running) + query("resourceIdentifier", write.GetResourceIdentifier())
	return writer.post(ctx, target, write.GetAccept(), restapi.DataRequest{
		Operation: operation,
		DataType:  write.GetDataType(),
		Data:      string(write.GetData()),
		Device:    device(write.GetHandle()),
	})
}

// OperationName is a write's name in the REST APIs: create, update, patch or delete.
func OperationName(operation dmiv1.WriteOperation) string {
	return strings.ToLower(strings.TrimPrefix(operation.String(), "WRITE_OPERATION_"))
}

// WriteOperation is the write of that name, in any case, or UNSPECIFIED.
func WriteOperation(name string) dmiv1.WriteOperation {
	return dmiv1.WriteOperation(dmiv1.WriteOperation_value["WRITE_OPERATION_"+strings.ToUpper(name)])
}

func (c *restClient) StartBatch(ctx context.Context, batch *dmiv1.StartBatchRequest) error {
	var body restapi.BatchRequest
	for _, read := range batch.GetReads() {
		operation := restapi.BatchOperation{
			Operation:          restapi.Read,
			OperationID:        read.GetOperationId(),
			Datastore:          read.GetResource().GetDatastore(),
			Options:            read.GetResource().GetOptions(),
			ResourceIdentifier: read.GetResource().GetIdentifier(),
		}
		for _, handle := range read.GetHandles() {
			operation.Handles = append(operation.Handles, restapi.BatchHandle{ID: handle.GetId(), Device: device(handle)})
		}
		body.Operations = append(body.Operations, operation)
	}
	_, err := c.post(ctx, "/dmi/v1/data"+query("requestId", batch.GetRequestId(), "topic", batch.GetTopic()), batch.GetAccept(), body)
	return err
}

func (c *restClient) ListModules(ctx context.Context, handle *dmiv1.Handle) ([]*dmiv1.Module, error) {
	var list restapi.ModuleList
	if err := c.postForJSON(ctx, handlePath(handle)+"/modules", device(handle), &list); err != nil {
		return nil, err
	}
	if list.Schemas == nil {
		return nil, &Error{Kind: Malformed, cause: errors.New("it has no schemas")}
	}
	modules := make([]*dmiv1.Module, len(list.Schemas))
	for i, m := range list.Schemas {
		modules[i] = &dmiv1.Module{Name: m.Name, Revision: m.Revision, Namespace: m.Namespace}
	}
	return modules, nil
}

func (c *restClient) ModuleSources(ctx context.Context, handle *dmiv1.Handle, modules []*dmiv1.Module) ([]*dmiv1.ModuleSource, error) {
	body := restapi.SourcesRequest{ModuleSetTag: handle.GetModuleSetTag(), Properties: device(handle).Properties}
	for _, m := range modules {
		body.Data.Modules = append(body.Data.Modules, restapi.WantedModule{Name: m.GetName(), Revision: m.GetRevision()})
	}
	var list []restapi.ModuleSource
	if err := c.postForJSON(ctx, handlePath(handle)+"/moduleResources", body, &list); err != nil {
		return nil, err
	}
	sources := make([]*dmiv1.ModuleSource, len(list))
	for i, s := range list {
		sources[i] = &dmiv1.ModuleSource{Name: s.Name, Revision: s.Revision, Yang: s.Yang}
	}
	return sources, nil
}

func (c *restClient) postForJSON(ctx context.Context, target string, body, into any) error {
	answer, err := checked(c.post(ctx, target, "", body))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(answer.Body, into); err != nil {
		return &Error{Kind: Malformed, cause: errors.New("it is not the JSON that the DMI API describes")}
	}
	return nil
}

func device(handle *dmiv1.Handle) restapi.Device {
	d := restapi.Device{Properties: handle.GetProperties(), ModuleSetTag: handle.GetModuleSetTag()}
	if d.Properties == nil {
		d.Properties = map[string]string{}
	}
	return d
}

func handlePath(handle *dmiv1.Handle) string {
	return "/dmi/v1/ch/" + escape(handle.GetId())
}

func dataPath(handle *dmiv1.Handle, datastore string) string {
	return handlePath(handle) + "/data/ds/" + escape(datastore)
}

// query writes pairs of name and value, in order, leaving out blank values.
func query(pairs ...string) string {
	var text strings.Builder
	separator := "?"
	for i := 0; i < len(pairs); i += 2 {
		if strings.TrimSpace(pairs[i+1]) != "" {
			text.WriteString(separator + pairs[i] + "=" + escape(pairs[i+1]))
			separator = "&"
		}
	}
	return text.String()
}

// escape encodes every reserved character, as upstream does.
func escape(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}
