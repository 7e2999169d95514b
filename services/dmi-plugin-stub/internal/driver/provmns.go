package driver

import (
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

// MountProvMnS adds the routes for managed objects.
func (d Driver) MountProvMnS(e *echo.Echo) {
	for method, serve := range map[string]func(echo.Context, object) error{
		http.MethodGet: d.getObject, http.MethodPut: d.putObject, http.MethodPatch: d.patchObject, http.MethodDelete: d.deleteObject,
	} {
		e.Add(method, "/ProvMnS/v1/*", func(c echo.Context) error {
			o, err := locate(service.PathParam(c, "*"))
			if err != nil {
				return err
			}
			return serve(c, o)
		})
	}
	e.POST("/prov-mns-extensions/v1alpha1/actions/*", d.postAction)
}

func readJSON(c echo.Context, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(c.Response(), c.Request().Body, service.MaxMessageBytes))
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return plugin.Errorf(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	return nil
}

func (d Driver) getObject(c echo.Context, o object) error {
	scope, query := tree.Whole(o.id, o.class), c.QueryParams()
	switch level, _ := strconv.Atoi(query.Get("scopeLevel")); query.Get("scopeType") {
	case "BASE_ALL":
	case "BASE_SUBTREE":
		scope.To = level
	case "BASE_NTH_LEVEL":
		scope.From, scope.To = level, level
	default:
		scope.To = 0
	}
	if query.Has("attributes") {
		scope.Attributes = strings.Split(query.Get("attributes"), ",")
	}
	reached, err := d.reach(c.Request().Context(), o.device, device.DataCalls)
	if err != nil {
		return err
	}
	body, err := reached.ReadObject(o.path, scope)
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, body)
}

func (d Driver) putObject(c echo.Context, o object) error {
	var resource json.RawMessage
	if err := readJSON(c, &resource); err != nil {
		return err
	}
	switch created, err := d.editObjects(c.Request().Context(), o.device, o.edit("add", resource)); {
	case err != nil:
		return err
	case created:
		return c.JSONBlob(http.StatusCreated, resource)
	}
	return c.NoContent(http.StatusNoContent)
}

// A patchItem is also an operation of a data job.
type patchItem struct {
	Op, Path, OperationID string
	Value                 json.RawMessage
}

func (d Driver) patchObject(c echo.Context, base object) error {
	var items []patchItem
	if err := readJSON(c, &items); err != nil {
		return err
	}
	var edits []tree.ObjectEdit
	for _, item := range items {
		o, err := locate(service.PathParam(c, "*") + item.Path)
		if err != nil {
			return err
		}
		edits = append(edits, o.edit(item.Op, item.Value))
	}
	return d.editWithoutAnswer(c, base.device, edits...)
}

func (d Driver) deleteObject(c echo.Context, o object) error {
	return d.editWithoutAnswer(c, o.device, o.edit("remove", nil))
}

func (d Driver) editWithoutAnswer(c echo.Context, id string, edits ...tree.ObjectEdit) error {
	if _, err := d.editObjects(c.Request().Context(), id, edits...); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// postAction has two, which set an object's attribute enabled.
func (d Driver) postAction(c echo.Context) error {
	name, action := path.Split(service.PathParam(c, "*"))
	enabled, known := map[string]string{"lock": "false", "unlock": "true"}[action]
	if !known {
		return plugin.Errorf(http.StatusNotFound, "the stub's actions are lock and unlock")
	}
	o, err := locate(name + "attributes/enabled")
	if err == nil {
		_, err = d.editObjects(c.Request().Context(), o.device, o.edit("add", []byte(enabled)))
	}
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, []byte(`{"output":{"enabled":`+enabled+`}}`))
}
