package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"
	"google.golang.org/grpc/metadata"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/dmi/restapi"
	"example.com/ncmp/pkg/service"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// mount adds ONAP's REST API for plugins. Any route, a vendor's own too, can then fail with an *Error.
func (s *server) mount(e *echo.Echo) {
	e.HTTPErrorHandler = func(err error, c echo.Context) {
		if _, routing := errors.AsType[*echo.HTTPError](err); routing || c.Response().Committed {
			e.DefaultHTTPErrorHandler(err, c)
		} else {
			_ = fail(c, shown(c.Request().Context(), err))
		}
	}
	e.GET(restapi.DescriptionPath, s.getDescription, loginAsMetadata)
	e.GET(restapi.WatchesPath, s.getWatches, loginAsMetadata)
	e.POST("/dmi/v1/ch/:id/data/ds/:datastore", s.postData, loginAsMetadata)
	e.POST("/dmi/v1/data", s.postBatch, loginAsMetadata)
	e.POST("/dmi/v1/ch/:id/modules", s.postModules, loginAsMetadata)
	e.POST("/dmi/v1/ch/:id/moduleResources", s.postModuleResources, loginAsMetadata)
}

func fail(c echo.Context, failure *Error) error {
	if failure.notSent {
		c.Response().Header().Set(restapi.HeaderNotSent, "true")
	}
	if failure.Tag != "" {
		return c.Blob(failure.Status, "application/yang-data+json", failure.body())
	}
	return c.JSON(failure.Status, failure)
}

func (s *server) getDescription(c echo.Context) error {
	described, err := s.Describe(c.Request().Context(), &dmiv1.DescribeRequest{})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, restapi.Description{WriteOptions: append([]string{}, described.GetWriteOptions()...), YANGPatch: described.GetYangPatch()})
}

// loginAsMetadata puts the Authorization header where a gRPC call has it.
func loginAsMetadata(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if request := c.Request(); request.Header.Get(echo.HeaderAuthorization) != "" {
			login := metadata.MD{"authorization": request.Header.Values(echo.HeaderAuthorization)}
			c.SetRequest(request.WithContext(metadata.NewIncomingContext(request.Context(), login)))
		}
		return next(c)
	}
}

func decode(c echo.Context, into any) error {
	// The server notices that a caller has left only once it has read the body to its end.
	body, err := io.ReadAll(http.MaxBytesReader(c.Response(), c.Request().Body, service.MaxMessageBytes))
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return Errorf(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	return nil
}

func handleOf(id string, d restapi.Device) *dmiv1.Handle {
	return &dmiv1.Handle{Id: id, Properties: d.Properties, ModuleSetTag: d.ModuleSetTag}
}

func (s *server) postData(c echo.Context) error {
	var body restapi.DataRequest
	if err := decode(c, &body); err != nil {
		return err
	}
	ctx := c.Request().Context()
	read := &dmiv1.ReadRequest{
		Handle: handleOf(service.PathParam(c, "id"), body.Device),
		Resource: &dmiv1.Resource{
			Datastore: service.PathParam(c, "datastore"), Identifier: c.QueryParam("resourceIdentifier"), Options: c.QueryParam("options"),
		},
		Accept: c.Request().Header.Get(echo.HeaderAccept),
	}
	switch topic := c.QueryParam("topic"); {
	case body.Operation != restapi.Read:
		return s.postWrite(c, read, body)
	case topic != "":
		response, err := s.StartRead(ctx, &dmiv1.StartReadRequest{RequestId: body.RequestID, Topic: topic, Read: read})
		return respond(c, response.GetAnswer(), err)
	default:
		response, err := s.Read(ctx, read)
		return respond(c, response.GetAnswer(), err)
	}
}

func respond(c echo.Context, answer *dmiv1.Answer, err error) error {
	switch {
	case err != nil:
		return err
	case answer == nil:
		return c.NoContent(http.StatusNoContent)
	default:
		return c.Blob(http.StatusOK, answer.GetContentType(), answer.GetBody())
	}
}

func (s *server) postWrite(c echo.Context, at *dmiv1.ReadRequest, body restapi.DataRequest) error {
	if at.GetResource().GetDatastore() != dmi.Running {
		return &Error{Status: http.StatusBadRequest, Message: "only " + dmi.Running + " can be written"}
	}
	options, err := url.PathUnescape(c.Request().Header.Get(restapi.HeaderWriteOptions))
	if err != nil {
		return Errorf(http.StatusBadRequest, "%s is not percent-encoded", restapi.HeaderWriteOptions)
	}
	request := &dmiv1.WriteRequest{
		Handle: at.GetHandle(), ResourceIdentifier: at.GetResource().GetIdentifier(), Options: cmp.Or(options, at.GetResource().GetOptions()),
		DataType: body.DataType, Data: []byte(body.Data), Accept: at.GetAccept(),
	}
	operation, restrained := strings.CutPrefix(body.Operation, restapi.Restrained)
	if restrained {
		request.RestrainedOperation = dmi.WriteOperation(operation)
	} else {
		request.Operation = dmi.WriteOperation(operation)
	}
	response, err := s.Write(c.Request().Context(), request)
	switch {
	case err != nil:
		return err
	case response.GetOutput():
		c.Response().Header().Set(restapi.HeaderOutput, "true")
		return respond(c, response.GetAnswer(), nil)
	case operation == restapi.Create:
		return c.NoContent(http.StatusCreated)
	case operation == restapi.Delete:
		return c.NoContent(http.StatusNoContent)
	case response.GetAnswer() == nil:
		return c.NoContent(http.StatusOK)
	default:
		return respond(c, response.GetAnswer(), nil)
	}
}

func (s *server) postBatch(c echo.Context) error {
	var body restapi.BatchRequest
	if err := decode(c, &body); err != nil {
		return err
	}
	batch := &dmiv1.StartBatchRequest{RequestId: c.QueryParam("requestId"), Topic: c.QueryParam("topic"), Accept: c.Request().Header.Get(echo.HeaderAccept)}
	for _, o := range body.Operations {
		if o.Operation != restapi.Read {
			return &Error{Status: http.StatusBadRequest, Message: "a batch can only read"}
		}
		read := &dmiv1.BatchRead{OperationId: o.OperationID, Resource: &dmiv1.Resource{Datastore: o.Datastore, Identifier: o.ResourceIdentifier, Options: o.Options}}
		for _, handle := range o.Handles {
			read.Handles = append(read.Handles, handleOf(handle.ID, handle.Device))
		}
		batch.Reads = append(batch.Reads, read)
	}
	if _, err := s.StartBatch(c.Request().Context(), batch); err != nil {
		return err
	}
	return c.NoContent(http.StatusAccepted)
}

func (s *server) postModules(c echo.Context) error {
	var body restapi.Device
	if err := decode(c, &body); err != nil {
		return err
	}
	response, err := s.ListModules(c.Request().Context(), &dmiv1.ListModulesRequest{Handle: handleOf(service.PathParam(c, "id"), body)})
	if err != nil {
		return err
	}
	list := restapi.ModuleList{Schemas: []restapi.Module{}}
	for _, m := range response.GetModules() {
		list.Schemas = append(list.Schemas, restapi.Module{Name: m.GetName(), Revision: m.GetRevision(), Namespace: m.GetNamespace()})
	}
	return c.JSON(http.StatusOK, list)
}

func (s *server) postModuleResources(c echo.Context) error {
	var body restapi.SourcesRequest
	if err := decode(c, &body); err != nil {
		return err
	}
	request := &dmiv1.GetModuleSourcesRequest{
		Handle: handleOf(service.PathParam(c, "id"), restapi.Device{Properties: body.Properties, ModuleSetTag: body.ModuleSetTag}),
	}
	for _, m := range body.Data.Modules {
		request.Modules = append(request.Modules, &dmiv1.Module{Name: m.Name, Revision: m.Revision})
	}
	response, err := s.GetModuleSources(c.Request().Context(), request)
	if err != nil {
		return err
	}
	sources := []restapi.ModuleSource{}
	for _, m := range response.GetSources() {
		sources = append(sources, restapi.ModuleSource{Name: m.GetName(), Revision: m.GetRevision(), Yang: m.GetYang()})
	}
	return c.JSON(http.StatusOK, sources)
}
