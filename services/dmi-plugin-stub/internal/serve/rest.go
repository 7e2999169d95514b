package serve

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/dmi/restapi"
	"example.com/ncmp/pkg/service"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// Mount adds ONAP's REST API for plugins, and the routes that set behaviours.
func (p *Plugin) Mount(e *echo.Echo) {
	e.HTTPErrorHandler = func(err error, c echo.Context) {
		if f, ok := errors.AsType[*failure](err); ok {
			_ = c.JSON(f.Status, f)
		} else {
			e.DefaultHTTPErrorHandler(err, c)
		}
	}
	e.POST("/dmi/v1/ch/:id/data/ds/:datastore", p.postData)
	e.POST("/dmi/v1/data", p.postBatch)
	e.POST("/dmi/v1/ch/:id/modules", p.postModules)
	e.POST("/dmi/v1/ch/:id/moduleResources", p.postModuleResources)
	e.GET("/stub/v1/subscriptions", p.getWatches)
	e.GET("/stub/v1/devices/:id/subscriptions", p.getWatches)
	for _, path := range []string{"/stub/v1/behaviour", "/stub/v1/devices/:id/behaviour"} {
		e.GET(path, p.getBehaviour)
		e.PUT(path, p.putBehaviour)
		e.DELETE(path, p.deleteBehaviour)
	}
}

func bodyOf(c echo.Context) *json.Decoder {
	return json.NewDecoder(http.MaxBytesReader(c.Response(), c.Request().Body, service.MaxMessageBytes))
}

func decode(decoder *json.Decoder, into any) error {
	err := decoder.Decode(into)
	if err == nil {
		// The server notices that a caller has left only once it has read the body to its end.
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		}
		err = errors.New("it goes on after its JSON value")
	}
	return &failure{http.StatusBadRequest, "the body cannot be read: " + err.Error()}
}

func handleOf(id string, d restapi.Device) *dmiv1.Handle {
	return &dmiv1.Handle{Id: id, Properties: d.Properties, ModuleSetTag: d.ModuleSetTag}
}

func (p *Plugin) postData(c echo.Context) error {
	var body restapi.DataRequest
	if err := decode(bodyOf(c), &body); err != nil {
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
		return p.write(c, read, body)
	case topic != "":
		response, err := p.StartRead(ctx, &dmiv1.StartReadRequest{RequestId: body.RequestID, Topic: topic, Read: read})
		return respond(c, response.GetAnswer(), err)
	default:
		response, err := p.Read(ctx, read)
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

func (p *Plugin) write(c echo.Context, at *dmiv1.ReadRequest, body restapi.DataRequest) error {
	if at.GetResource().GetDatastore() != dmi.Running {
		return &failure{http.StatusBadRequest, "only " + dmi.Running + " can be written"}
	}
	_, err := p.Write(c.Request().Context(), &dmiv1.WriteRequest{
		Handle: at.GetHandle(), Operation: dmi.WriteOperation(body.Operation), ResourceIdentifier: at.GetResource().GetIdentifier(),
		DataType: body.DataType, Data: []byte(body.Data),
	})
	switch {
	case err != nil:
		return err
	case body.Operation == restapi.Create:
		return c.NoContent(http.StatusCreated)
	case body.Operation == restapi.Delete:
		return c.NoContent(http.StatusNoContent)
	default:
		return c.NoContent(http.StatusOK)
	}
}

func (p *Plugin) postBatch(c echo.Context) error {
	var body restapi.BatchRequest
	if err := decode(bodyOf(c), &body); err != nil {
		return err
	}
	batch := &dmiv1.StartBatchRequest{RequestId: c.QueryParam("requestId"), Topic: c.QueryParam("topic"), Accept: c.Request().Header.Get(echo.HeaderAccept)}
	for _, o := range body.Operations {
		if o.Operation != restapi.Read {
			return &failure{http.StatusBadRequest, "a batch can only read"}
		}
		read := &dmiv1.BatchRead{OperationId: o.OperationID, Resource: &dmiv1.Resource{Datastore: o.Datastore, Identifier: o.ResourceIdentifier, Options: o.Options}}
		for _, handle := range o.Handles {
			read.Handles = append(read.Handles, handleOf(handle.ID, handle.Device))
		}
		batch.Reads = append(batch.Reads, read)
	}
	if _, err := p.StartBatch(c.Request().Context(), batch); err != nil {
		return err
	}
	return c.NoContent(http.StatusAccepted)
}
